package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// snippet returns the YAML that the page on installing shows under a heading.
func snippet(t *testing.T, heading string) string {
	_, text, _ := strings.Cut(testkit.Read(t, filepath.Join(testkit.Root(), "docs", "install.md")), "## "+heading)
	_, text, _ = strings.Cut(text, "```yaml\n")
	text, _, found := strings.Cut(text, "```")
	if !found {
		t.Fatalf("no YAML under %q", heading)
	}
	return text
}

// runWorkflowSteps does with the steps for GitHub Actions what a runner would.
func runWorkflowSteps(t *testing.T, archive string) {
	var steps []struct{ Run string }
	if err := yaml.Unmarshal([]byte(snippet(t, "In CI")), &steps); err != nil {
		t.Fatal(err)
	}
	dir, added := t.TempDir(), testkit.Write(t, filepath.Join(t.TempDir(), "path"), "")
	copyShop(t, filepath.Join(dir, "manifests"))
	env := []string{"DAVIT_ARCHIVE=file://" + archive, "RUNNER_TEMP=" + t.TempDir(), "GITHUB_PATH=" + added}
	for i, want := range []string{"", " 0 invalid", "all ready"} {
		path := "PATH=" + strings.ReplaceAll(testkit.Read(t, added), "\n", ":") + os.Getenv("PATH")
		run(t, dir, append(env, path), want, "bash", "-ec", steps[i].Run)
	}
}

func TestPreCommitHooks(t *testing.T) {
	if !testkit.Full() {
		return // one of them builds the last commit
	}
	for _, hook := range []string{"davit-check-installed", "davit-check"} {
		t.Run(hook, func(t *testing.T) { commitWith(t, hook) })
	}
}

func commitWith(t *testing.T, hook string) {
	git, preCommit, root, dir := testkit.Program(t, "git"), testkit.Program(t, "pre-commit"), testkit.Root(), t.TempDir()
	revision := run(t, root, nil, "", git, "rev-parse", "HEAD")
	settings := strings.NewReplacer("URL", root, "REVISION", revision, "davit-check", hook).Replace(snippet(t, "Before each commit"))
	testkit.Write(t, filepath.Join(dir, ".pre-commit-config.yaml"), settings)
	testkit.Write(t, filepath.Join(dir, "crds", "README"), "")
	copyShop(t, filepath.Join(dir, "shop"))
	env := []string{"PRE_COMMIT_HOME=" + t.TempDir(), "GOMODCACHE=" + run(t, root, nil, "", "go", "env", "GOMODCACHE")}
	if hook == "davit-check-installed" {
		env = append(env, "PATH="+filepath.Dir(testkit.Davit(t))+":"+os.Getenv("PATH"))
	}
	run(t, dir, env, "", git, "init")
	run(t, dir, env, "", git, "add", ".")
	run(t, dir, env, "Passed", preCommit, "run")

	testkit.Write(t, filepath.Join(dir, "bad.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}")
	run(t, dir, env, "", git, "add", ".")
	run(t, dir, env, "bad.yaml:1:", "sh", "-c", `! "$0" run`, preCommit)
}
