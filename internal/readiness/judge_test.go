package readiness

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

func TestJudge(t *testing.T) {
	const (
		seen  = "observedGeneration: 2, "
		ready = "{type: Ready, status: 'True'}"
	)
	accepted := func(parent string) string {
		return "{parentRef: {" + parent + "}, conditions: [{type: Accepted, status: 'True'}]}"
	}
	for _, c := range []struct {
		kind, spec, status string
		want               State
	}{
		{"apps/v1 Deployment", "", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1", Progressing},
		{"apps/v1 Deployment", "", seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 1", Progressing},
		{"apps/v1 Deployment", "", seen + "replicas: 1, updatedReplicas: 1, availableReplicas: 1", Ready},
		{"apps/v1 Deployment", "replicas: 0", seen + "replicas: 1, updatedReplicas: 1", Progressing},
		{"apps/v1 Deployment", "paused: true", seen, Suspended},
		{"apps/v1 Deployment", "", seen + "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", Failed},
		{"apps/v1 Deployment", "", "observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", Progressing},
		{"apps/v1 StatefulSet", "replicas: 3", seen + "replicas: 3, readyReplicas: 3, updatedReplicas: 2", Progressing},
		{"apps/v1 StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}", seen + "replicas: 3, readyReplicas: 3, updatedReplicas: 2", Ready},
		{"apps/v1 StatefulSet", "replicas: 3, updateStrategy: {type: OnDelete}", seen + "replicas: 3, readyReplicas: 2", Progressing},
		{"apps/v1 StatefulSet", "minReadySeconds: 5", seen + "replicas: 1, readyReplicas: 1, updatedReplicas: 1", Progressing},
		{"apps/v1 DaemonSet", "", seen + "desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled: 1", Progressing},
		{"batch/v1 Job", "", "active: 1, ready: 1", Progressing},
		{"batch/v1 Job", "", "conditions: [{type: FailureTarget, status: 'True'}]", Failed},
		{"v1 Pod", "", "phase: Failed", Failed},
		{"v1 Pod", "restartPolicy: Never", "phase: Running, conditions: [" + ready + "]", Progressing},
		{"v1 Pod", "", "phase: Running, containerStatuses: [{restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]", Failed},
		{"v1 PersistentVolumeClaim", "", "phase: Pending", Progressing},
		{"v1 Service", "type: LoadBalancer", "", Progressing},
		{"v1 ResourceQuota", "hard: {pods: '2'}", "hard: {pods: '1'}", Progressing},
		{"v1 ResourceQuota", "hard: {pods: '2'}", "hard: {pods: '2'}, used: {pods: '0'}", Ready},
		{"v1 ConfigMap", "", "", Ready},

		{"a.io/v1 Thing", "", "", Unknown},
		{"a.io/v1 Thing", "", "observedGeneration: 1, conditions: [" + ready + "]", Progressing},
		{"a.io/v1 Thing", "", "conditions: [{type: Ready, status: 'True', observedGeneration: 1}]", Progressing},
		{"a.io/v1 Thing", "", "conditions: [" + ready + ", {type: Degraded, status: 'False'}]", Ready},
		{"a.io/v1 Thing", "", "conditions: [" + ready + ", {type: Degraded, status: 'True'}]", Failed},
		{"a.io/v1 Thing", "", "conditions: [" + ready + ", {type: Reconciling, status: 'True'}]", Progressing},
		{"a.io/v1 Thing", "", "conditions: [" + ready + ", {type: Synced, status: 'False', reason: ReconcileError}]", Failed},
		{"a.io/v1 Thing", "", "conditions: [" + ready + ", {type: BackupAvailable, status: 'False'}]", Ready},
		{"a.io/v1 Thing", "", "conditions: [{type: Available, status: 'True'}, {type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]", Ready},
		{"a.io/v1 Thing", "", "parents: [{conditions: [{type: Accepted, status: 'True'}]}, {conditions: [{type: Accepted, status: 'False'}]}]", Progressing},
		{"a.io/v1 Thing", "", "phase: Replicating, conditions: [" + ready + ", {type: Polling, status: 'True'}]", Ready},
		{"a.io/v1 Thing", "", "phase: Replicating", Progressing},
		{"a.io/v1 Thing", "", "parents: []", Progressing},
		{"a.io/v1 Thing", "", "phase: CREATE_FAILED", Failed},
		{"a.io/v1 Thing", "", "state: NotReady", Progressing},
		{"a.io/v1 Thing", "", "state: ProvisioningSucceeded", Ready},
		{"a.io/v1 Thing", "", "state: WaitingForReady", Progressing},
		{"a.io/v1 Thing", "", "phase: Running", Ready},
		{"a.io/v1 TestRun", "", "phase: Running", Progressing},
		{"a.io/v1 Thing", "replicas: 3", "phase: Running, readyReplicas: 2", Progressing},
		{"a.io/v1 Thing", "instances: 3", "phase: Running, readyInstances: 2", Progressing},
		{"a.io/v1 Thing", "", "phase: Running, desiredNodes: 3, availableNodes: 3, unreadyNodes: 0", Ready},
		{"a.io/v1 Thing", "", "phase: Running, desiredVersion: b, currentVersion: a", Progressing},
		{"a.io/v1 Route", "parentRefs: [{name: a}, {name: b}]", "parents: [" + accepted("name: a") + "]", Progressing},
		{"a.io/v1 Route", "parentRefs: [{name: a, sectionName: web}]", "parents: [" + accepted("name: a") + "]", Progressing},
		{"a.io/v1 Route", "parentRefs: [{name: a}, {name: b}]", "parents: [" + accepted("name: b") + ", " + accepted("name: a, kind: Gateway") + "]", Ready},
		{"a.io/v1 Route", "parentRefs: [{name: a}]", "parents: [" + accepted("name: a") + ", {parentRef: {name: former}, conditions: [{type: Accepted, status: 'False'}]}]", Ready},
		{"a.io/v1 Thing", "", "phase: Running, replicas: 2, unavailableReplicas: 2", Progressing},
		{"a.io/v1 Thing", "", "phase: Running, lastAppliedGeneration: 1", Progressing},
		{"a.io/v1 Thing", "", "conditions: [{type: Scheduled, status: 'True'}, {type: Initialized, status: 'True'}]", Unknown},
		{"a.io/v1 Thing", "", "phase: Running, conditions: [{type: Initialized, status: 'False'}]", Progressing},
		{"a.io/v1 Thing", "", "conditions: [{type: Delivered, status: 'True'}]", Ready},
		{"a.io/v1 Thing", "", "upgradeStatus: Failed, conditions: [" + ready + "]", Failed},
		{"a.io/v1 Thing", "", "backupStatus: Failed, conditions: [" + ready + "]", Ready},
		{"a.io/v1 Thing", "", "targets: [{phase: Failed}], conditions: [" + ready + "]", Ready},
		{"a.io/v1 Thing", "", "targets: [{phase: Failed}], conditions: [{type: Ready, status: 'True', reason: ReconcileSuccess}]", Failed},
		{"a.io/v1 Thing", "", "history: [{phase: Failed}], conditions: [{type: Ready, status: 'True', reason: ReconcileSuccess}]", Ready},
		{"a.io/v1 Thing", "suspend: true", "", Suspended},

		{"xos.davit.dev/v1 Slice", "", "conditions: [{type: Ready, status: 'False', reason: Failed, observedGeneration: 2}]", Progressing},
		{"xos.davit.dev/v1 Slice", "", "conditions: [{type: Stalled, status: 'True', observedGeneration: 2}]", Failed},
		{"restate.dev/v1 RestateCluster", "", "conditions: [{type: Ready, status: 'False', reason: ProvisioningFailed}]", Progressing},
		{"restate.dev/v1 RestateCluster", "", "conditions: [{type: Ready, status: Unknown, reason: FailedReconcile}]", Failed},
		{"restate.dev/v1 RestateCluster", "", "", Unknown},
		{"monitoring.coreos.com/v1 ServiceMonitor", "", "", Ready},
	} {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		var object map[string]any
		text := "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {generation: 2}, spec: {" + c.spec + "}, status: {" + c.status + "}}"
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		if got := Judge(object); got.State != c.want {
			t.Errorf("%s: got %+v, want %s", text, got, c.want)
		}
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, false, int64(0), int64(2), 1.5, "", "True", "False", "Ready", "Failed", "not", "1/2", "É"})
	if depth == 0 {
		return scalar
	}
	key := rapid.SampledFrom([]string{"conditions", "type", "status", "reason", "phase", "ready", "replicas", "readyReplicas", "errors", "parents", "", "-"})
	return rapid.OneOf(scalar, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(key, anyValue(depth-1), 0, 4).AsAny())
}

func TestAnyStatusGetsOneAnswerAndAStaleOneIsNeverReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		apiVersion, kind, _ := strings.Cut(rapid.SampledFrom([]string{
			"a.io/v1 Thing", "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "restate.dev/v1 RestateCluster",
		}).Draw(t, "kind"), " ")
		status := map[string]any{"conditions": anyValue(2).Draw(t, "conditions"), "phase": anyValue(0).Draw(t, "phase"), "part": anyValue(3).Draw(t, "part")}
		object := map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"generation": int64(2)}, "status": status}
		if first, again := Judge(object), Judge(object); first != again || first.State == "" {
			t.Fatalf("%+v, then %+v", first, again)
		}
		status["observedGeneration"] = int64(1)
		if got := Judge(object); got.State != Progressing {
			t.Fatalf("a stale status gave %+v", got)
		}
	})
}
