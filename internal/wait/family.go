package wait

import (
	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/readiness"
)

// family is the pods of a workload.
type family struct {
	// maker is the object that creates the current pods: for a Deployment, its newest ReplicaSet.
	maker readiness.Fields
	// current pods are of the latest revision. Neither list has pods that are being deleted.
	current, old []*corev1.Pod
	// departed pods are deleted or being deleted.
	departed []*corev1.Pod
	// hidden is set if the user may not read them.
	hidden bool
}

func kindOf(o readiness.Fields) string { return o.GVK().GroupKind().String() }

// keepsPods reports whether an object runs pods that are meant to stay up.
func keepsPods(o readiness.Fields) bool {
	switch kindOf(o) {
	case "Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController", "DaemonSet.apps":
		return wantedPods(o) > 0
	case "Job.batch":
		// A rule may call its follower ready while the Job runs.
		return o.Count("status", "active") > 0
	case "Pod":
		return o.Text("status", "phase") != string(corev1.PodSucceeded)
	}
	return false
}

func wantedPods(o readiness.Fields) int {
	switch kindOf(o) {
	case "DaemonSet.apps":
		return int(o.Count("status", "desiredNumberScheduled"))
	case "Job.batch", "Pod":
		return 1
	}
	return int(o.Replicas())
}

func (l *look) familyOf(o readiness.Fields) family {
	f, namespace := family{maker: o}, namespaceOf(o)
	key, label, revision := string(uidOf(o)), "", ""
	switch kindOf(o) {
	case "Pod":
		key = nameKey(namespace, o.Text("metadata", "name"))
	case "StatefulSet.apps":
		label, revision = "controller-revision-hash", o.Text("status", "updateRevision")
	case "DaemonSet.apps":
		label, revision = "pod-template-generation", o.Text("metadata", "annotations", "deprecated.daemonset.template.generation")
	case "Deployment.apps":
		const annotation = "deployment.kubernetes.io/revision"
		sets := l.read(replicaSets(), namespace, key)
		f.maker, f.hidden, key = nil, sets.refusal != nil, ""
		for _, set := range sets.entries {
			if !set.gone() && set.fields().Text("metadata", "annotations", annotation) == o.Text("metadata", "annotations", annotation) {
				f.maker, key = set.fields(), string(set.GetUID())
			}
		}
	}
	// Read even with no ReplicaSet yet, so that the two lists load side by side.
	r := l.read(pods(), namespace, key)
	f.hidden = f.hidden || r.refusal != nil
	for _, e := range r.entries {
		switch pod := e.Object.(*corev1.Pod); {
		case e.gone() || pod.DeletionTimestamp != nil:
			f.departed = append(f.departed, pod)
		case pod.Labels[label] == revision:
			f.current = append(f.current, pod)
		default:
			f.old = append(f.old, pod)
		}
	}
	return f
}
