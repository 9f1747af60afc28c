// Package install tests davit as it is once installed, away from this tree.
package install

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// run requires a command to succeed and to print some text.
func run(t *testing.T, dir string, env []string, want string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "KUBECONFIG="+os.DevNull), env...)
	result := testkit.Finish(t, cmd)
	if result.Status != 0 || !strings.Contains(result.Output(), want) {
		t.Fatalf("%s: status %d, and no %q in:\n%s", cmd, result.Status, want, result.Output())
	}
	return strings.TrimSpace(result.Stdout)
}

func copyShop(t *testing.T, dir string) {
	t.Helper()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "examples", "shop"))); err != nil {
		t.Fatal(err)
	}
}

func deployShop(t *testing.T, env []string, program ...string) {
	t.Helper()
	dir := t.TempDir()
	copyShop(t, dir)
	run(t, dir, env, "all ready", append(program, "apply", "--sandbox", ".")...)
}

func TestAsKubectlPlugin(t *testing.T) {
	kubectl, bin := testkit.Program(t, "kubectl"), t.TempDir()
	if err := os.Symlink(testkit.Davit(t), filepath.Join(bin, "kubectl-davit")); err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=" + bin}
	run(t, bin, env, "kubectl davit apply PATH", kubectl, "davit", "apply", "--help")
	deployShop(t, env, kubectl, "davit")
}

func TestFromReleaseArchive(t *testing.T) {
	if !testkit.Full() {
		return // it is a whole new build
	}
	dist, name := t.TempDir(), fmt.Sprintf("davit_1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	run(t, testkit.Root(), []string{"DAVIT_DIST=" + dist}, "", ".ci/release", "1.2.3", runtime.GOOS+"/"+runtime.GOARCH)
	run(t, dist, nil, "OK", "shasum", "--check", "davit_1.2.3_SHA256SUMS")
	run(t, dist, nil, "licenses/k8s.io/kubernetes/LICENSE", "tar", "-xvzf", name+".tar.gz")
	run(t, dist, nil, "davit 1.2.3\n", filepath.Join(name, "kubectl-davit"), "version")
	deployShop(t, []string{"PATH="}, filepath.Join(dist, name, "davit"))
	runWorkflowSteps(t, filepath.Join(dist, name+".tar.gz"))
}

// TestByGoInstall installs the last commit from its Git URL, with the other modules from Go's cache.
func TestByGoInstall(t *testing.T) {
	if !testkit.Full() {
		return // it leaves that commit in the module cache
	}
	const repository = "https://davit.dev/davit.git"
	// As the proxy for all HTTP, this answers for the module's own site.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Host != "davit.dev" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `<meta name="go-import" content="davit.dev/davit git %s">`, repository)
	}))
	defer site.Close()
	bin, root := t.TempDir(), testkit.Root()
	commit := run(t, root, nil, "", testkit.Program(t, "git"), "rev-parse", "HEAD")
	run(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=davit.dev", "GOINSECURE=davit.dev", "GONOSUMDB=*",
		"GOPROXY=file://" + run(t, root, nil, "", "go", "env", "GOMODCACHE") + "/cache/download",
		"HTTP_PROXY=" + site.URL, "HTTPS_PROXY=" + site.URL, "NO_PROXY=", "no_proxy=",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=" + repository,
	}, "", "go", "install", "davit.dev/davit/cmd/davit@"+commit)
	run(t, bin, nil, commit[:12], "./davit", "version")
	deployShop(t, []string{"PATH="}, filepath.Join(bin, "davit"))
}
