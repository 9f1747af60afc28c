package terraform

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"davit.dev/davit/internal/testkit"
)

// TestScripts runs the scripts with $TF naming tofu and, in a full run, terraform too.
func TestScripts(t *testing.T) {
	t.Parallel()
	tools := []string{"tofu"}
	if testkit.Full() {
		tools = append(tools, "terraform")
	}
	for _, tool := range tools {
		t.Run(tool, func(t *testing.T) {
			program, variables := testkit.Program(t, tool), testkit.TerraformEnv(t)
			testkit.Scripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
				env.Vars = append(append(env.Vars, variables...), "TF="+program)
				return nil
			}})
		})
	}
}

func TestExampleReachesTheSandbox(t *testing.T) {
	t.Parallel()
	example := filepath.Join(testkit.Root(), "examples", "minicluster-terraform")
	for name, crd := range map[string]func(testing.TB) string{
		"own CRD":        func(testing.TB) string { return filepath.Join(example, "crds") },
		"operator's CRD": func(t testing.TB) string { return testkit.Shared(t, "corpus", "seeds", "flux", "crd-v1alpha1.yaml") },
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Dir(testkit.Write(t, filepath.Join(t.TempDir(), "main.tf"), testkit.Read(t, filepath.Join(example, "main.tf"))))
			m := &module{t: t, tool: testkit.Program(t, "tofu"), dir: dir, env: append(testkit.TerraformEnv(t), "DAVIT_CRDS="+crd(t))}
			m.must("init")
			m.must("apply", "-auto-approve")
			apply := testkit.Command(t, "apply", "--sandbox", crd(t), "-")
			apply.Stdin = strings.NewReader(m.must("output", "-raw", "yaml"))
			if result := testkit.Finish(t, apply); result.Status != 0 || !strings.Contains(result.Output(), "simulation") {
				t.Errorf("status %d:\n%s", result.Status, result.Output())
			}
		})
	}
}

func TestProviderLinksNoControlPlane(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-deps", "./cmd/terraform-provider-davit")
	list.Dir = testkit.Root()
	packages := testkit.Finish(t, list).Output()
	if !strings.Contains(packages, "davit.dev/davit/internal/check\n") {
		t.Fatal(packages)
	}
	for _, banned := range []string{"davit/internal/controlplane", "davit/internal/cluster", "go.etcd.io/etcd/server", "k8s.io/kubernetes/cmd/", "k8s.io/kubernetes/pkg/controlplane"} {
		if strings.Contains(packages, banned) {
			t.Errorf("the provider imports %s", banned)
		}
	}
}
