// Package input tests how commands read files and repositories, and how they report on them.
package input

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"davit.dev/davit/internal/testkit"
)

func TestScripts(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("the cluster got %s %s", r.Method, r.URL)
		}
		_, _ = io.WriteString(w, `{"major": "1", "minor": "34", "gitVersion": "v1.34.0"}`)
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{current-context: staging, contexts: [{name: staging, context: {cluster: mock}}], clusters: [{name: mock, cluster: {server: "` + server.URL + `"}}]}`
	if err := os.WriteFile(kubeconfig, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Scripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", kubeconfig)
		return nil
	}})
}

func TestWithRealSOPS(t *testing.T) {
	testkit.Program(t, "sops")
	testkit.Program(t, "age-keygen")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/sops"})
}

func TestWithEvaluators(t *testing.T) {
	testkit.Program(t, "pkl")
	testkit.Program(t, "nickel")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/programs"})
}

func TestWithGit(t *testing.T) {
	testkit.Program(t, "git")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/git"})
}
