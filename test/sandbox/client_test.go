// Package sandbox_test tests the built-in control plane through the davit program.
package sandbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/internal/testkit"
)

// api is a client that owes nothing to davit, and speaks in paths.
type api struct {
	config *rest.Config
	*discovery.DiscoveryClient
}

func connect(t *testing.T, kubeconfig string) api {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	config.QPS, config.Timeout = -1, 2*time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return api{config, discovery.NewDiscoveryClientForConfigOrDie(config)}
}

// try applies an object, given in YAML without its name, at a path.
func (a api) try(t *testing.T, path, object string) error {
	return a.RESTClient().Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "test").Param("force", "true").
		Body([]byte(object)).Do(t.Context()).Error()
}

func (a api) apply(t *testing.T, path, object string) {
	t.Helper()
	must(t, a.try(t, path, object))
}

func (a api) delete(t *testing.T, path string) {
	t.Helper()
	must(t, a.RESTClient().Delete().AbsPath(path).Do(t.Context()).Error())
}

// get returns compact JSON with sorted keys, or the text of an error.
func (a api) get(t *testing.T, path string) string {
	result := a.RESTClient().Get().AbsPath(path).Do(t.Context())
	var status int
	if result.StatusCode(&status); status == http.StatusNotFound {
		return "gone"
	}
	if err := result.Error(); err != nil {
		return err.Error()
	}
	body, _ := result.Raw()
	var value any
	if json.Unmarshal(body, &value) == nil {
		body, _ = json.Marshal(value)
	}
	return string(body)
}

// await waits until what is at a path matches a pattern.
func (a api) await(t *testing.T, path, pattern string) {
	t.Helper()
	eventually(t, func() error {
		if got := a.get(t, path); !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("%s does not match %s: %s", path, pattern, got)
		}
		return nil
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// command prepares a run of davit whose sandboxes are in tmp.
func command(t *testing.T, tmp string, args ...string) *exec.Cmd {
	cmd := testkit.Command(t, args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
	return cmd
}

// background starts a command, and kills it if it outlasts the test.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // both fail if the test has ended it already
		_ = cmd.Wait()
	})
}

// awaitFile returns the first path to match a pattern.
func awaitFile(t *testing.T, pattern string) (path string) {
	t.Helper()
	eventually(t, func() error {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			return fmt.Errorf("no %s", pattern)
		}
		path = found[0]
		return nil
	})
	return path
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("left behind: %v", entries)
	}
	return err
}
