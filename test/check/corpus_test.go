package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/testkit"
)

func TestAgreesWithRecordedVerdicts(t *testing.T) {
	t.Parallel()
	dir, cases := t.TempDir(), map[string]testkit.Verdict{}
	for _, c := range testkit.Verdicts(t) {
		file := filepath.Join(dir, fmt.Sprint(len(cases), ".yaml"))
		writeYAML(t, file, c.Object)
		cases[file] = c
	}
	args := []string{"--kube-version", "1.34", dir}
	for _, crds := range must(filepath.Glob(filepath.Join(testkit.Shared(t, "corpus", "operators"), "*", "crds"))) {
		args = append(args, "--crds", crds)
	}
	outcomes := check(t, args...)
	for file, c := range cases {
		got := outcomes[file]
		if want := map[bool]string{true: "valid", false: "invalid"}[c.Valid]; got.verdict != want {
			t.Errorf("%s (%s): %s %v, want %s %s", file, c.Change, got.verdict, got.errors, want, c.Message)
			continue
		}
		for _, field := range c.Fields {
			if field != "<nil>" && !slices.ContainsFunc(got.errors, func(f finding) bool { return f.Field == field }) {
				t.Errorf("%s (%s): no error for %s in %v", file, c.Change, field, got.errors)
			}
		}
		for _, f := range got.errors {
			if first, last := lines(t, file, f.Field); f.Line < first || f.Line > last {
				t.Errorf("%s (%s): %v is not within lines %d to %d", file, c.Change, f, first, last)
			}
		}
	}
	t.Logf("%d objects", len(cases))
}

// lines returns the extent of a field, or of its nearest parent that exists.
func lines(t *testing.T, file, field string) (first, last int) {
	var document yaml.Node
	if err := yaml.Unmarshal(must(os.ReadFile(file)), &document); err != nil {
		t.Fatal(err)
	}
	node, first := document.Content[0], 1
	for rest := strings.NewReplacer("[", ".", "]", "").Replace(field) + "."; ; {
		var child *yaml.Node
		var name string
		for i, item := range node.Content {
			if node.Kind == yaml.SequenceNode && strings.HasPrefix(rest, strconv.Itoa(i)+".") {
				child, name, first = item, strconv.Itoa(i), item.Line
			} else if node.Kind == yaml.MappingNode && i%2 == 0 && strings.HasPrefix(rest, item.Value+".") && len(item.Value) > len(name) {
				child, name, first = node.Content[i+1], item.Value, item.Line
			}
		}
		if child == nil {
			break
		}
		node, rest = child, rest[len(name)+1:]
	}
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return first, node.Line
}

func TestReports(t *testing.T) {
	t.Parallel()
	dir := testkit.Shared(t, "corpus", "reports")
	expectation, count := regexp.MustCompile(`# expect: (valid|invalid) ?(.*)`), 0
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		want := expectation.FindStringSubmatch(string(must(os.ReadFile(file))))
		if want == nil {
			continue
		}
		count++
		got := check(t, file)[file]
		if got.verdict != want[1] || want[2] != "" && got.errors[0].Field != strings.TrimSpace(want[2]) {
			t.Errorf("%s: %v, want %s", file, got, want[0])
		}
	}
	if count == 0 {
		t.Error("no cases")
	}
}

func TestOperatorsInvalidObjects(t *testing.T) {
	t.Parallel()
	dirs := must(filepath.Glob(filepath.Join(testkit.Shared(t, "corpus", "operators"), "*", "invalid")))
	for _, dir := range dirs {
		outcomes := check(t, "--crds", filepath.Join(dir, "..", "crds"), dir)
		for _, file := range must(filepath.Glob(filepath.Join(dir, "*"))) {
			if outcomes[file].verdict != "invalid" {
				t.Errorf("%s: %v", file, outcomes[file])
			}
		}
	}
	if len(dirs) == 0 {
		t.Error("no cases")
	}
}

func TestOperatorsTransitions(t *testing.T) {
	t.Parallel()
	dir := testkit.Shared(t, "corpus", "operators", "csi-snapshotter")
	var expected map[string]string
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected-errors.json"))), &expected); err != nil {
		t.Fatal(err)
	}
	refused := 0
	for _, after := range must(filepath.Glob(filepath.Join(dir, "transitions", "*.post.yaml"))) {
		got := check(t, "--crds", filepath.Join(dir, "crds"), "--against", strings.Replace(after, ".post.", ".pre.", 1), after)[after]
		message, isRefused := expected["transitions/"+filepath.Base(after)]
		matches := func(f finding) bool {
			return strings.Contains(f.Message, message) || strings.Contains(message, f.Message[strings.LastIndex(f.Message, ": ")+2:])
		}
		if isRefused {
			refused++
		}
		if isRefused && !slices.ContainsFunc(got.errors, matches) || !isRefused && got.verdict != "valid" {
			t.Errorf("%s: %v, want %q", after, got, message)
		}
	}
	if refused == 0 {
		t.Error("no refused transitions")
	}
}
