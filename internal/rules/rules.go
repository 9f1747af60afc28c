// Package rules reads what is known of particular custom kinds: how to tell that
// one is ready, and what its operator refuses. Rules are YAML with CEL in it.
package rules

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

const formatVersion = 1

//go:embed shipped/*.yaml
var shippedFiles embed.FS

type file struct {
	Version int    `yaml:"version"`
	Rules   []rule `yaml:"rules"`
}

type rule struct {
	// Group is "core" for the API group that has no name.
	Group string `yaml:"group"`
	// Kinds and Versions match all when empty.
	Kinds     []string   `yaml:"kinds"`
	Versions  []string   `yaml:"versions"`
	Readiness *Readiness `yaml:"readiness"`
	Checks    []Check    `yaml:"checks"`
}

// Readiness says how to judge a kind. Any expression may be nil.
type Readiness struct {
	// The first of these five that holds gives the state.
	Failed      *Expression `yaml:"failed"`
	Degraded    *Expression `yaml:"degraded"`
	Suspended   *Expression `yaml:"suspended"`
	Progressing *Expression `yaml:"progressing"`
	Ready       *Expression `yaml:"ready"`
	Message     *Expression `yaml:"message"`
	// Follows gives the state when none of them holds.
	Follows *Follows `yaml:"follows"`
	// DeletedOnFinish holds if the operator deletes the object when its work ends.
	DeletedOnFinish *Expression `yaml:"deletedOnFinish"`
	// StaleAfterUpdate says that the status does not show which spec it is about.
	StaleAfterUpdate bool `yaml:"staleAfterUpdate"`
	// StatusOptional says that a working controller may never write a status.
	StatusOptional bool `yaml:"statusOptional"`
}

// Follows names an object that the operator creates to do the work.
type Follows struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	// Name and Namespace default to the follower's own.
	Name      *Expression `yaml:"name"`
	Namespace *Expression `yaml:"namespace"`
	// Optional lets the follower be ready when this object cannot be found.
	Optional bool `yaml:"optional"`
}

// Set holds users' rules on top of the shipped ones. A nil Set holds only the
// shipped ones. It is safe for concurrent use.
type Set struct{ rules []rule }

var shipped = sync.OnceValue(func() (all []rule) {
	names, _ := fs.Glob(shippedFiles, "shipped/*.yaml")
	for _, name := range names {
		data, _ := shippedFiles.ReadFile(name)
		rules, err := parse(data)
		if err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
		all = append(all, rules...)
	}
	return all
})

// Load reads rule files and compiles every expression in them.
func Load(paths ...string) (*Set, error) {
	set := &Set{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read rules: %w", err)
		}
		text := document.Text(data)
		if err := checkSyntax(path, text); err != nil {
			return nil, err
		}
		rules, err := parse([]byte(text))
		for i := 0; err == nil && i < len(rules); i++ {
			err = rules[i].compile()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		set.rules = append(set.rules, rules...)
	}
	return set, nil
}

// checkSyntax holds a rule file to the limits of any other input, and names a slip or a file of another sort.
func checkSyntax(path, text string) error {
	for doc := range document.Split(text) {
		value, problems := doc.Value()
		if problems != nil {
			first := problems[0]
			at := diag.Position{File: path, Line: first.Line, Column: first.Column}
			return fmt.Errorf("%s: %s", at, strings.TrimSuffix(first.Message+"; "+first.Fix, "; "))
		}
		if content, _ := value.(map[string]any); value != nil && content["rules"] == nil && content["version"] == nil || content["apiVersion"] != nil {
			line, column := doc.Start()
			return fmt.Errorf("%s: this is not a rule file, which has only `version: %d` and a list of `rules`",
				diag.Position{File: path, Line: line, Column: column}, formatVersion)
		}
	}
	return nil
}

func parse(data []byte) ([]rule, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var rules []rule
	for {
		var content *file
		switch err := decoder.Decode(&content); {
		case errors.Is(err, io.EOF) && rules == nil:
			return nil, errors.New("it holds no rules")
		case errors.Is(err, io.EOF):
			return rules, nil
		case err != nil:
			return nil, inUsersTerms(err)
		case content == nil:
		case content.Version != formatVersion:
			return nil, fmt.Errorf("a rule file needs `version: %d`", formatVersion)
		default:
			rules = append(rules, content.Rules...)
		}
	}
}

// inUsersTerms takes the names of Go types out of the decoder's error.
func inUsersTerms(err error) error {
	var mismatch *yaml.TypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	text := regexp.MustCompile(`field (.*) not found in type .*`).ReplaceAllString(mismatch.Errors[0], "unknown field `$1`")
	for _, wanted := range [][2]string{{`\[\]`, "a list"}, {`rules\.`, "lines of `name: value`"}, {"bool", "true or false"}, {"int", "a number"}, {"string", "a string"}} {
		text = regexp.MustCompile(`(?s)cannot unmarshal .* into `+wanted[0]+`.*`).ReplaceAllString(text, "expected "+wanted[1])
	}
	return errors.New(text)
}

func (r rule) compile() error {
	if r.Group == "" {
		return fmt.Errorf("the rule for %v names no API group", r.Kinds)
	}
	var errs []error
	if readiness := r.Readiness; readiness != nil {
		for _, test := range []*Expression{
			readiness.Failed, readiness.Degraded, readiness.Suspended, readiness.Progressing, readiness.Ready, readiness.DeletedOnFinish,
		} {
			errs = append(errs, test.verify("bool"))
		}
		errs = append(errs, readiness.Message.verify("string"))
		if follows := readiness.Follows; follows != nil {
			if follows.APIVersion == "" || follows.Kind == "" {
				return fmt.Errorf("the rule for %s: follows needs an apiVersion and a kind", r.Group)
			}
			errs = append(errs, follows.Name.verify("string"), follows.Namespace.verify("string"))
		}
	}
	for _, check := range r.Checks {
		if check.Name == "" || check.Rule == nil || check.Message == "" {
			return fmt.Errorf("the rule for %s: each check needs a name, a rule and a message", r.Group)
		}
		errs = append(errs, check.Rule.verify("bool"))
	}
	return errors.Join(errs...)
}

// matching returns the rules for a kind, shipped ones first.
func (s *Set) matching(kind schema.GroupVersionKind) (found []rule) {
	lists := [2][]rule{shipped()}
	if s != nil {
		lists[1] = s.rules
	}
	for _, list := range lists {
		for _, r := range list {
			if r.Group == cmp.Or(kind.Group, "core") && (len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind.Kind)) &&
				(len(r.Versions) == 0 || slices.Contains(r.Versions, kind.Version)) {
				found = append(found, r)
			}
		}
	}
	return found
}

// Readiness returns the last readiness rule for a kind, or nil.
func (s *Set) Readiness(kind schema.GroupVersionKind) (last *Readiness) {
	for _, r := range s.matching(kind) {
		if r.Readiness != nil {
			last = r.Readiness
		}
	}
	return last
}
