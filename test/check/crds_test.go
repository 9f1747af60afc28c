package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestCRDsFromCluster(t *testing.T) {
	t.Parallel()
	kubeconfig, dir := testkit.StartSandbox(t, "--bare"), t.TempDir()
	connect(kubeconfig).install(t, readObjects(filepath.Join("testdata", "crd.yaml"))[0])
	kiln, saved := filepath.Join(dir, "kiln.yaml"), filepath.Join(dir, "crds")
	writeYAML(t, kiln, map[string]any{"apiVersion": "test.example.com/v1", "kind": "Kiln", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"low": 2000}})

	if result := testkit.Run(t, "crds", "pull", "--kubeconfig", kubeconfig, saved); result.Status != 0 {
		t.Fatal(result.Output())
	}
	file := filepath.Join(saved, "kilns.test.example.com.yaml")
	if text := string(must(os.ReadFile(file))); strings.Contains(text, "managedFields") || strings.Contains(text, "acceptedNames") {
		t.Errorf("the saved CRD holds the server's own fields:\n%s", text)
	}
	if got := check(t, saved)[file]; got.verdict != "valid" {
		t.Errorf("the saved CRD: %v", got)
	}
	for _, flags := range [][]string{{"--crds", saved}, {"--crds-from-cluster", "--kubeconfig", kubeconfig}} {
		if got := check(t, append(flags, kiln)...)[kiln]; got.verdict != "invalid" || got.errors[0].Field != "spec.low" {
			t.Errorf("%v: %v", flags, got)
		}
	}
	if result := testkit.Run(t, "check", "--crds-from-cluster", kiln); result.Status != 2 {
		t.Errorf("with no cluster: status %d, %s", result.Status, result.Output())
	}
}
