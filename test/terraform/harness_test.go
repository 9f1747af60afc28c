// Package terraform tests the provider and `davit gen terraform` with the real tofu and terraform.
package terraform

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// module is a directory that `davit gen terraform` wrote, ready for a tool to run in.
type module struct {
	t         *testing.T
	tool, dir string
	env       []string
	// warnings is what davit printed.
	warnings string
}

func generate(t *testing.T, tool string, args ...string) *module {
	t.Helper()
	m := &module{t: t, tool: testkit.Program(t, tool), dir: t.TempDir(), env: testkit.TerraformEnv(t)}
	result := testkit.Run(t, append([]string{"gen", "terraform", "--out", m.dir}, args...)...)
	if result.Status != 0 {
		t.Fatalf("gen terraform %v:\n%s", args, result.Output())
	}
	m.warnings = result.Stderr
	m.must("init")
	return m
}

func (m *module) run(args ...string) testkit.Result {
	m.t.Helper()
	cmd := exec.Command(m.tool, args...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), m.env...)
	return testkit.Finish(m.t, cmd)
}

func (m *module) must(args ...string) string {
	m.t.Helper()
	result := m.run(args...)
	if result.Status != 0 {
		m.t.Fatalf("%s %v:\n%.6000s", m.tool, args, result.Output())
	}
	return result.Stdout
}

// mustGiveBack compares the module's output with the objects that it was made from.
func (m *module) mustGiveBack(want []any) {
	m.t.Helper()
	m.must("apply", "-auto-approve")
	got := parseYAML(m.t, m.must("output", "-raw", "yaml"))
	if len(got) != len(want) || len(want) == 0 {
		m.t.Fatalf("got %d objects, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			m.t.Errorf("object %d came back as\n%#v\nwant\n%#v", i, got[i], want[i])
		}
	}
}

// parseYAML reads as kubectl does, with none of davit's code.
func parseYAML(t *testing.T, text string) (objects []any) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		data, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		if object := parseJSON(t, data); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

func parseJSON(t *testing.T, data []byte) (value any) {
	t.Helper()
	if err := kubejson.UnmarshalCaseSensitivePreserveInts(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// corpus returns the records that keep accepts: one in every stride, or all in a full run.
func corpus(t *testing.T, stride int, keep func(testkit.Verdict) bool) (records []testkit.Verdict) {
	t.Helper()
	kept := 0
	for _, record := range testkit.Verdicts(t) {
		if keep(record) {
			if kept++; testkit.Full() || kept%stride == 0 {
				records = append(records, record)
			}
		}
	}
	return records
}

// generateRecords makes a module of records, checked as the version of the server that judged them.
func generateRecords(t *testing.T, records []testkit.Verdict) *module {
	t.Helper()
	var text strings.Builder
	for _, record := range records {
		text.WriteString("---\n" + string(record.Object) + "\n")
	}
	args := []string{testkit.Write(t, filepath.Join(t.TempDir(), "objects.yaml"), text.String())}
	dirs, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "corpus", "operators"), "*", "crds"))
	for _, dir := range dirs {
		args = append(args, "--crds", dir)
	}
	m := generate(t, "tofu", args...)
	if err := os.WriteFile(filepath.Join(m.dir, ".davit.yaml"), []byte("kubeVersion: \"1.34\"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return m
}
