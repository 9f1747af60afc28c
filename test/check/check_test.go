// Package check tests `davit check` and `davit crds` through the command line.
package check

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

func TestScripts(t *testing.T) {
	testkit.Scripts(t, testscript.Params{Dir: filepath.Join("testdata", "scripts")})
}

type finding struct {
	Severity, File, Field, Rule, Message, Fix string
	Line                                      int
}

// outcome is what the command said of one file, whose verdict is its worst object's.
type outcome struct {
	verdict string
	errors  []finding
}

func check(t *testing.T, args ...string) map[string]outcome {
	t.Helper()
	result := testkit.Run(t, append([]string{"check", "-o", "json"}, args...)...)
	var report struct {
		Objects  []struct{ File, Verdict string }
		Findings []finding
	}
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v: %s", err, result.Stderr)
	}
	outcomes := map[string]outcome{}
	for _, object := range report.Objects {
		if verdict := outcomes[object.File].verdict; verdict == "" || verdict == "valid" {
			outcomes[object.File] = outcome{verdict: object.Verdict}
		}
	}
	for _, f := range report.Findings {
		if o := outcomes[f.File]; f.Severity == "error" {
			o.errors = append(o.errors, f)
			outcomes[f.File] = o
		}
	}
	return outcomes
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeYAML(t *testing.T, path string, object any) {
	t.Helper()
	if err := os.WriteFile(path, must(yaml.Marshal(object)), 0o644); err != nil {
		t.Fatal(err)
	}
}
