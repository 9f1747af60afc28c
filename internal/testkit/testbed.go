package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// Testbed is a real Kubernetes from ../shared/testbed, private to one test.
type Testbed struct {
	Kubeconfig string
	// AuditLog has a JSON line for each finished request.
	AuditLog string
	// State is the directory of its data and logs.
	State string
	Port  int
}

// NoAudit is an argument of StartTestbed that turns the audit log off, since it slows the server.
const NoAudit = "--no-audit"

// StartTestbed starts a cluster that ends with the test. With the argument
// "--no-node" it has no node to run pods.
func StartTestbed(t testing.TB, args ...string) Testbed {
	t.Helper()
	script := Shared(t, "testbed", "cluster")
	tools := filepath.Dir(filepath.Dir(Program(t, "kube-apiserver")))
	if os.Geteuid() != 0 {
		Skip(t, "the test bed needs root")
	}
	state, port := filepath.Join(t.TempDir(), "testbed"), FreePort(t)
	audit := "TESTBED_AUDIT=1"
	if i := slices.Index(args, NoAudit); i >= 0 {
		args, audit = slices.Delete(args, i, i+1), "TESTBED_AUDIT=0"
	}
	run := func(args ...string) {
		cmd := exec.Command(script, args...)
		cmd.Env = append(os.Environ(), audit, "TESTBED_TOOLS="+tools, "TESTBED_STATE="+state, "TESTBED_PORT="+strconv.Itoa(port))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("test bed %s: %v\n%s", args[0], err, out)
		}
	}
	t.Cleanup(func() { run("down") })
	run(append([]string{"up"}, args...)...)
	return Testbed{filepath.Join(state, "kubeconfig"), filepath.Join(state, "log", "audit.log"), state, port}
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
