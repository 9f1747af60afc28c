package xos

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// loggedEvents are the pod events of a server that has no broker.
func loggedEvents(server *testkit.Daemon) (values []string) {
	for line := range strings.Lines(server.Output()) {
		if _, value, found := strings.Cut(line, `"value":`); found && strings.Contains(line, podTopic) && strings.HasSuffix(line, "}\n") {
			values = append(values, strings.TrimSuffix(value, "}\n"))
		}
	}
	return values
}

func TestAnExpiredPositionIsAReportedGap(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	server := testkit.StartServe(t, "--state", state)
	k := connect(t, filepath.Join(state, "kubeconfig"))
	awaitHistories := func(server *testkit.Daemon, want string) {
		t.Helper()
		eventually(t, func() error { return lacks(fmt.Sprint(histories(t, loggedEvents(server))), want) })
	}
	k.namespace("watched")
	k.record("KubernetesService cluster", "{namespaces: ['*']}")
	for _, name := range []string{"changed", "reborn", "same"} {
		k.pod("watched/" + name)
	}
	awaitHistories(server, "map[changed:created reborn:created same:created]")

	// A lease that someone holds makes the built-in controllers stand aside.
	k.put("leases.coordination.k8s.io davit-system/davit-serve",
		"{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: other, leaseDurationSeconds: 15, renewTime: '2999-01-01T00:00:00.000000Z'}}")
	server.Await(t, "stand aside")
	k.patch("pods watched/changed", "{metadata: {labels: {step: '1'}}}")
	k.delete("pods watched/reborn")
	k.pod("watched/reborn")
	// A restarted API server has no history from before.
	server.Stop(syscall.SIGTERM)
	server = testkit.StartServe(t, "--state", state)
	k = connect(t, filepath.Join(state, "kubeconfig"))
	k.delete("leases.coordination.k8s.io davit-system/davit-serve")
	awaitHistories(server, "map[changed:updated:1(gap) reborn:deleted(gap) created(gap)]")
	k.await("events davit-system/", "{.items[*].reason}", "PodEventGap")
}
