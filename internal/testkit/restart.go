package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// RestartAPIServer kills the test bed's API server, which cuts every
// connection to it, and returns once a new one is ready on the same data.
func (b Testbed) RestartAPIServer(t testing.TB) {
	t.Helper()
	b.StopAPIServer(t)()
}

// StopAPIServer kills the test bed's API server. The function that it returns
// starts a new one and waits until that is ready.
func (b Testbed) StopAPIServer(t testing.TB) (start func()) {
	t.Helper()
	recorded, err := os.ReadFile(filepath.Join(b.State, "pid"))
	if err != nil {
		t.Fatal(err)
	}
	// The recorded process has one child, the first process of the test bed's namespaces.
	first := childOf(t, strings.Fields(string(recorded))[0], "")
	server := childOf(t, first, "kube-apiserver")
	command, err := os.ReadFile("/proc/" + server + "/cmdline")
	if err != nil {
		t.Fatal(err)
	}
	pid, _ := strconv.Atoi(server)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the API server to end", func() bool { return syscall.Kill(pid, 0) != nil })

	return func() {
		t.Helper()
		log, err := os.OpenFile(filepath.Join(b.State, "log", "kube-apiserver.log"), os.O_APPEND|os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		// setsid hands the server over to the first process, so that it ends with the test bed.
		enter := []string{"--target", first, "--pid", "--mount", "--net", "--uts", "--wd", "setsid", "--fork"}
		cmd := exec.Command("nsenter", append(enter, strings.Split(strings.TrimSuffix(string(command), "\x00"), "\x00")...)...)
		cmd.Stdout, cmd.Stderr = log, log
		if err := cmd.Run(); err != nil {
			t.Fatalf("start the API server again: %v", err)
		}
		kubectl := Program(t, "kubectl")
		Eventually(t, "the API server to be ready", func() bool {
			return exec.Command(kubectl, "--kubeconfig", b.Kubeconfig, "--request-timeout=5s", "get", "--raw", "/readyz").Run() == nil
		})
	}
}

// childOf returns the id of a child of parent whose name starts with prefix.
func childOf(t testing.TB, parent, prefix string) string {
	t.Helper()
	out, err := exec.Command("ps", "-o", "pid=,comm=", "--ppid", parent).Output()
	for line := range strings.Lines(string(out)) {
		var pid, name string
		if _, err := fmt.Sscan(line, &pid, &name); err == nil && strings.HasPrefix(name, prefix) {
			return pid
		}
	}
	t.Fatalf("process %s has no child named %q: %v", parent, prefix, err)
	return ""
}

// Eventually waits for a condition, with a limit generous enough for a loaded machine.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
