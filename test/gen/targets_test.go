package gen_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/testkit"
)

type object = map[string]any

// trial is an object to send through the bindings of its kind.
type trial struct {
	kind  *schema.Kind
	value object
	valid bool
}

// outcome is what came back, or why nothing did.
type outcome struct {
	value   object
	refusal string
}

// targets sends trials through generated bindings, with the real tools.
var targets = map[string]func(t *testing.T, dir string, trials []trial) []outcome{
	"pkl": throughPkl, "nickel": throughNickel, "go": throughGo, "jsonschema": throughJSONSchema,
}

func itoa(n int) string { return strconv.Itoa(n) }

func toJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func parseOutcome(text string) outcome {
	var value object
	if kjson.Unmarshal([]byte(text), &value) != nil {
		return outcome{refusal: text}
	}
	return outcome{value: value}
}

func parseOutcomes(t *testing.T, list string) (outcomes []outcome) {
	t.Helper()
	var texts []string
	if err := json.Unmarshal([]byte(list), &texts); err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		outcomes = append(outcomes, parseOutcome(text))
	}
	return outcomes
}

// kindsIn reads the kinds that some paths define, and the other objects there.
func kindsIn(t *testing.T, paths ...string) (kinds map[string]*schema.Kind, others []object) {
	t.Helper()
	input, err := manifest.Load(t.Context(), paths, manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	kinds = map[string]*schema.Kind{}
	for _, o := range input.Objects() {
		if !schema.IsCRD(o.Content) {
			others = append(others, o.Content)
			continue
		}
		read, _ := schema.ReadCRD(o.Content, o.Locate)
		for _, kind := range read {
			kinds[kind.String()] = kind
		}
	}
	return kinds, others
}

func kindName(value object) string { return fmt.Sprint(value["apiVersion"], " ", value["kind"]) }

func moduleOf(kind *schema.Kind) string { return kind.APIVersion() + "/" + kind.Name }

func throughPkl(t *testing.T, dir string, trials []trial) []outcome {
	var source strings.Builder
	source.WriteString("import \"pkl:test\"\nlocal function attempt(it) = test.catchOrNull(it) ?? it.apply()\nresults = new Listing {\n")
	for _, trial := range trials {
		value := maps.Clone(trial.value)
		delete(value, "apiVersion")
		delete(value, "kind")
		if output, has := value["output"]; has {
			value["output_"] = output
			delete(value, "output")
		}
		fmt.Fprintf(&source, "attempt(() -> (import(%q)) %s.output.text)\n", moduleOf(trial.kind)+".pkl", pklBody(value, trial.kind.Root, true))
	}
	driver := write(t, filepath.Join(dir, "trials.pkl"), source.String()+"}\noutput { value = results }")
	return parseOutcomes(t, succeed(t, exec.Command(testkit.Program(t, "pkl"), "eval", "-f", "json", driver)))
}

// pklBody writes a value as a person would: amending where the schema has a class, a Mapping or a Listing.
func pklBody(value any, t *schema.Type, properties bool) string {
	var members []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			text, amends := pklValue(item, t.Elem)
			if amends {
				text = "new " + text
			}
			members = append(members, text)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name, inner := "["+pklString(key)+"]", t.Elem
			if field := t.Field(key); field != nil {
				inner = field.Type
			}
			if properties {
				name = "`" + key + "`"
			}
			text, amends := pklValue(value[key], inner)
			if value[key] == nil && keepsNull(t, key) {
				text = `new RenderDirective { text = " null" }`
			}
			if !amends {
				text = "= " + text
			}
			members = append(members, name+" "+text)
		}
	}
	return "{ " + strings.Join(members, "; ") + " }"
}

// keepsNull reports whether the module offers explicitNull for a key.
func keepsNull(t *schema.Type, key string) bool {
	if field := t.Field(key); field != nil {
		return field.Type.Nullable && (field.Required || field.Default != nil)
	}
	return t.Shape == schema.Any || t.Shape == schema.Map && t.Elem.Nullable
}

func pklValue(value any, t *schema.Type) (text string, amends bool) {
	if t == nil {
		t = &schema.Type{}
	}
	switch value := value.(type) {
	case string:
		return pklString(value), false
	case []any:
		if t.Shape == schema.Array {
			return pklBody(value, t, false), true
		}
		return "new Listing " + pklBody(value, &schema.Type{}, false), false
	case object:
		undeclared := slices.ContainsFunc(slices.Collect(maps.Keys(value)), func(key string) bool {
			return t.Field(key) == nil && t.TakesUnknown() || strings.Contains(key, "`")
		})
		if t.Shape == schema.Map || t.Shape == schema.Object && !t.FreeForm() && !undeclared {
			return pklBody(value, t, t.Shape == schema.Object), true
		}
		return "new Mapping " + pklBody(value, &schema.Type{}, false), false
	}
	return toJSON(value), false
}

func pklString(text string) string {
	return regexp.MustCompile(`\\\\|\\u[0-9a-f]{4}`).ReplaceAllStringFunc(toJSON(text), func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\u{` + escape[2:] + `}`
	})
}

// throughNickel exports the valid trials together. Nickel stops at the first
// broken contract, so the others need a run each.
func throughNickel(t *testing.T, dir string, trials []trial) []outcome {
	outcomes, expressions := make([]outcome, len(trials)), make([]string, len(trials))
	export := func(expression string) testkit.Result {
		return testkit.Finish(t, exec.Command(testkit.Program(t, "nickel"), "export", write(t, filepath.Join(dir, "trial.ncl"), expression)))
	}
	var valid []string
	for i, trial := range trials {
		data := write(t, filepath.Join(dir, "trials", itoa(i)+".json"), toJSON(trial.value))
		expressions[i] = fmt.Sprintf("(import %q) | (import %q).%s", data, moduleOf(trial.kind)+".ncl", trial.kind.Name)
		if trial.valid {
			valid = append(valid, fmt.Sprintf(`"%d" = (%s)`, i, expressions[i]))
		}
	}
	together := parseOutcome(export("{" + strings.Join(valid, ",\n") + "}").Stdout).value
	for i := range trials {
		if value, done := together[itoa(i)].(object); done {
			outcomes[i].value = value
		} else if outcomes[i] = parseOutcome(export(expressions[i]).Output()); outcomes[i].value == nil && !brokenContract.MatchString(outcomes[i].refusal) {
			t.Fatalf("not a contract's error: %.2000s", outcomes[i].refusal)
		}
	}
	return outcomes
}

var brokenContract = regexp.MustCompile(`^error: (contract broken|missing definition)`)

func throughGo(t *testing.T, dir string, trials []trial) []outcome {
	var imports, registrations string
	var values []object
	for i, trial := range trials {
		if path := strconv.Quote("example.com/bindings/" + trial.kind.APIVersion()); !strings.Contains(imports, path) {
			imports += fmt.Sprintf("\tp%d %s\n", i, path)
			registrations += fmt.Sprintf("p%d.AddToScheme, ", i)
		}
		values = append(values, trial.value)
	}
	write(t, filepath.Join(dir, "packages.go"), "package main\n\nimport (\n\"k8s.io/apimachinery/pkg/runtime\"\n"+imports+")\n\nvar packages = runtime.NewSchemeBuilder("+registrations+")\n")
	write(t, filepath.Join(dir, "main.go"), read(t, "testdata/roundtrip/main.go"))
	cmd := goCommand(t, dir, "run", "-ldflags=-s -w", ".")
	cmd.Stdin = strings.NewReader(toJSON(values))
	return parseOutcomes(t, succeed(t, cmd))
}

func compileSchema(t *testing.T, path string) *jsonschema.Schema {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func throughJSONSchema(t *testing.T, dir string, trials []trial) (outcomes []outcome) {
	compiled := map[*schema.Kind]*jsonschema.Schema{}
	for _, trial := range trials {
		kind := trial.kind
		if compiled[kind] == nil {
			compiled[kind] = compileSchema(t, filepath.Join(dir, kind.Group, strings.ToLower(kind.Name)+"_"+kind.Version+".json"))
		}
		if err := compiled[kind].Validate(trial.value); err != nil {
			outcomes = append(outcomes, outcome{refusal: err.Error()})
		} else {
			outcomes = append(outcomes, outcome{value: trial.value})
		}
	}
	return outcomes
}

func send(t *testing.T, target string, trials []trial, args ...string) []outcome {
	t.Helper()
	outcomes := targets[target](t, generate(t, target, args...), trials)
	if len(outcomes) != len(trials) {
		t.Fatalf("%d outcomes of %d trials", len(outcomes), len(trials))
	}
	return outcomes
}
