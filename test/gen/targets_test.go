package gen_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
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
		read, _ := schema.ReadCRD(o)
		for _, kind := range read {
			kinds[kind.String()] = kind
		}
	}
	return kinds, others
}

func kindName(value object) string { return fmt.Sprint(value["apiVersion"], " ", value["kind"]) }

func moduleOf(kind *schema.Kind) string { return kind.APIVersion() + "/" + kind.Name }

// throughNickel exports the valid trials together. Nickel stops at the first
// broken contract, so the others need a run each.
func throughNickel(t *testing.T, dir string, trials []trial) []outcome {
	outcomes, expressions := make([]outcome, len(trials)), make([]string, len(trials))
	export := func(expression string) testkit.Result {
		return testkit.Finish(t, exec.Command(testkit.Program(t, "nickel"), "export", testkit.Write(t, filepath.Join(dir, "trial.ncl"), expression)))
	}
	var valid []string
	for i, trial := range trials {
		data := testkit.Write(t, filepath.Join(dir, "trials", strconv.Itoa(i)+".json"), toJSON(trial.value))
		expressions[i] = fmt.Sprintf("(import %q) | (import %q).%s", data, moduleOf(trial.kind)+".ncl", trial.kind.Name)
		if trial.valid {
			valid = append(valid, fmt.Sprintf(`"%d" = (%s)`, i, expressions[i]))
		}
	}
	together := parseOutcome(export("{" + strings.Join(valid, ",\n") + "}").Stdout).value
	for i := range trials {
		if value, done := together[strconv.Itoa(i)].(object); done {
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
	testkit.Write(t, filepath.Join(dir, "packages.go"), "package main\n\nimport (\n\"k8s.io/apimachinery/pkg/runtime\"\n"+imports+")\n\nvar packages = runtime.NewSchemeBuilder("+registrations+")\n")
	testkit.Write(t, filepath.Join(dir, "main.go"), testkit.Read(t, "testdata/roundtrip/main.go"))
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
