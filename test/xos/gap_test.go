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

const lease = "leases.coordination.k8s.io davit-system/davit-serve"

// standAside stops a built-in control plane's controllers until the lease is deleted.
func (k kube) standAside(server *testkit.Daemon) {
	before := strings.Count(server.Output(), "stand aside")
	k.put(lease, `{apiVersion: coordination.k8s.io/v1, kind: Lease,
  spec: {holderIdentity: other, leaseDurationSeconds: 15, renewTime: '2999-01-01T00:00:00.000000Z'}}`)
	eventually(k.T, func() error {
		return differs(fmt.Sprint(strings.Count(server.Output(), "stand aside")), fmt.Sprint(before))
	})
}

func TestANewLeaderOutlastsARefusalAndReportsAGap(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	server := testkit.StartServe(t, "--state", state)
	k := connect(t, filepath.Join(state, "kubeconfig"))
	awaitHistories := func(server *testkit.Daemon, want string) {
		t.Helper()
		eventually(t, func() error { return lacks(fmt.Sprint(histories(t, loggedEvents(server))), want) })
	}
	k.namespace("watched")
	k.grant("watched")
	k.record("KubernetesService watched/cluster", "{namespaces: ['*']}")
	for _, name := range []string{"changed", "early", "reborn", "same"} {
		k.pod("watched/" + name)
	}
	awaitHistories(server, "map[changed:created early:created reborn:created same:created]")

	// The next leader's first look is refused, as by an API server that has just restarted.
	k.standAside(server)
	k.delete("pods watched/early", "clusterrolebindings.rbac.authorization.k8s.io sync-watched", lease)
	k.status("KubernetesService watched/cluster", "2 forbidden: .*")
	k.grant("watched")
	awaitHistories(server, "map[changed:created early:created deleted reborn:created same:created]")

	k.standAside(server)
	k.patch("pods watched/changed", "{metadata: {labels: {step: '1'}}}")
	k.delete("pods watched/reborn")
	k.pod("watched/reborn")
	// A restarted API server has no history from before.
	server.Stop(syscall.SIGTERM)
	server = testkit.StartServe(t, "--state", state)
	k = connect(t, filepath.Join(state, "kubeconfig"))
	k.delete(lease)
	awaitHistories(server, "map[changed:updated:1(gap) reborn:deleted(gap) created(gap)]")
	k.await("events davit-system/", "{.items[*].reason}", "PodEventGap")
}
