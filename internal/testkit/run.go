package testkit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Output is everything that the program printed.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Command prepares a run of davit that cannot see the developer's own cluster.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Davit(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	return cmd
}

// Run runs davit to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Finish runs any command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Scripts runs the testscript files of params.Dir with davit on PATH, and $ROOT
// and $BIN set. It adds the command `exits STATUS PROGRAM ARG...`.
func Scripts(t *testing.T, params testscript.Params) {
	t.Helper()
	bin, setup := filepath.Dir(Davit(t)), params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("ROOT", Root())
		env.Setenv("BIN", bin)
		if setup == nil {
			return nil
		}
		return setup(env)
	}
	if params.Cmds == nil {
		params.Cmds = map[string]func(*testscript.TestScript, bool, []string){}
	}
	params.Cmds["exits"] = exits
	testscript.Run(t, params)
}

func exits(script *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		script.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	got := "exit status 0"
	if err := script.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		script.Fatalf("%s, want %s", got, args[0])
	}
}
