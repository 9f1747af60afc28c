package testkit

import (
	"os"
	"strings"
	"testing"
)

// StartSandbox runs `davit sandbox up` with the given flags, and returns its
// kubeconfig. The sandbox is removed when the test ends. With --bare, which
// leaves out davit's own kinds, it starts sooner.
func StartSandbox(t testing.TB, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	run := func(args ...string) string {
		t.Helper()
		cmd := Command(t, append([]string{"sandbox"}, args...)...)
		cmd.Env = append(cmd.Env, "TMPDIR="+dir)
		result := Finish(t, cmd)
		if result.Status != 0 {
			t.Fatalf("davit sandbox %s: %s", args[0], result.Output())
		}
		return result.Stdout
	}
	// Cleanups do not run when a test panics or times out, so a shell waits for
	// this process to close a pipe, which it does however it ends.
	keeper := Command(t)
	keeper.Path, keeper.Args = "/bin/sh", []string{"sh", "-c", `trap '' INT TERM; read -r _; exec "$0" sandbox down`, keeper.Path}
	keeper.Env = append(keeper.Env, "TMPDIR="+dir)
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	keeper.Stdin = read
	if err := keeper.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = write.Close()
		if err := keeper.Wait(); err != nil {
			t.Errorf("davit sandbox down: %v", err)
		}
	})
	run(append([]string{"up"}, flags...)...)
	return strings.TrimSpace(run("env", "--path"))
}
