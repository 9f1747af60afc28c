package wait_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"davit.dev/davit/internal/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, testscript.Params{Dir: "testdata"}) }

// TestHealthCorpus compares the general rules with Argo CD's rules for each kind.
func TestHealthCorpus(t *testing.T) {
	corpus, err := os.ReadFile(testkit.Shared(t, "corpus", "health", "health.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var healthy []bool
	var input []string
	for line := range strings.Lines(string(corpus)) {
		var example struct {
			Expected string
			Object   json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &example); err != nil {
			t.Fatal(err)
		}
		if example.Expected == "Healthy" || example.Expected == "Progressing" || example.Expected == "Degraded" {
			healthy, input = append(healthy, example.Expected == "Healthy"), append(input, string(example.Object))
		}
	}
	cmd := testkit.Command(t, "status", "--offline", "-o", "json", "-")
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n---\n"))
	result := testkit.Finish(t, cmd)
	var report struct{ Objects []struct{ State string } }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Objects) != len(healthy) {
		t.Fatalf("%d of %d objects judged: %v\n%s", len(report.Objects), len(healthy), err, result.Stderr)
	}
	var right, unhealthy, missed float64
	for i, object := range report.Objects {
		ready := object.State == "ready"
		if ready == healthy[i] {
			right++
		} else if ready {
			missed++
		}
		if !healthy[i] {
			unhealthy++
		}
	}
	right, missed = 100*right/float64(len(healthy)), 100*missed/unhealthy
	t.Logf("%d objects: %.1f%% right, %.1f%% of the unhealthy called ready", len(healthy), right, missed)
	if right < 92 || missed > 6 {
		t.Error("want at least 92% and at most 6%")
	}
}

func TestOperatorRulesPassUpstreamsExamples(t *testing.T) {
	seeds := testkit.Shared(t, "corpus", "seeds")
	for crd, examples := range map[string]string{
		"flux/crd-v1alpha1.yaml":       "flux/v1alpha1",
		"flux/crd-v1alpha2.yaml":       "flux/v1alpha2",
		"restate/restateclusters.yaml": "restate/examples/restatecluster.yaml",
	} {
		result := testkit.Run(t, "check", "-o", "json", "--crds", filepath.Join(seeds, crd), filepath.Join(seeds, examples))
		if !strings.Contains(result.Stdout, `"valid"`) || strings.Contains(result.Stdout, `"minicluster-`) || strings.Contains(result.Stdout, `"restate-storage`) {
			t.Errorf("%s:\n%s", examples, result.Output())
		}
	}
}
