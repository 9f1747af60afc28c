package wait

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/readiness"
)

// cause is a readiness.Cause with the pods that share it.
type cause struct {
	readiness.Cause
	// pod is the one whose text and log are shown, or nil.
	pod  *corev1.Pod
	pods int
	log  string
}

func (l *look) blame(found readiness.Cause, pod *corev1.Pod) {
	at := slices.IndexFunc(l.causes, func(c *cause) bool { return c.Key == found.Key })
	if at < 0 {
		at, l.causes = len(l.causes), append(l.causes, &cause{Cause: found, pod: pod})
	}
	c := l.causes[at]
	if c.pods++; found.Outlook > c.Outlook {
		c.Cause, c.pod = found, pod
	}
}

// diagnose finds why an object is not ready, worst cause first.
func (l *look) diagnose(o readiness.Fields) {
	l.descend(o)
	slices.SortStableFunc(l.causes, func(a, b *cause) int { return cmp.Compare(b.Outlook, a.Outlook) })
	for _, c := range slices.Backward(l.causes[:min(len(l.causes), shownCauses)]) {
		l.telling = cmp.Or(c.pod, l.telling)
		if c.Crash != nil {
			c.log = l.logOf(c)
		}
		c.Said, c.log = l.conceal(c.pod, c.Said), l.conceal(c.pod, c.log)
	}
}

func (l *look) descend(o readiness.Fields) {
	switch kindOf(o) {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController":
		// Until then the current revision is not known, and old pods would be blamed.
		if o.Observed() && keepsPods(o) {
			l.diagnoseWorkload(o)
		}
	case "Job.batch", "Pod":
		l.diagnoseWorkload(o)
	case "PersistentVolumeClaim":
		l.diagnoseClaim(o)
	default:
		if readiness.Own(o.GVK().Group) {
			return // its message is the cause
		}
		l.blameLatestWarning(o)
		if !readiness.Builtin(o.GVK().Group) && namespaceOf(o) != "" {
			l.diagnoseOwned(o)
		}
	}
}

// diagnoseOwned looks into what an operator has made for a custom resource.
func (l *look) diagnoseOwned(o readiness.Fields) {
	for _, from := range []source{
		v1("apps", "deployments", "Deployment"), v1("apps", "statefulsets", "StatefulSet"), v1("apps", "daemonsets", "DaemonSet"),
		v1("batch", "jobs", "Job"), pods(), claims(),
	} {
		for _, e := range l.read(from, namespaceOf(o), string(uidOf(o))).entries {
			if child := e.fields(); !e.gone() && !readiness.Judge(child).Settled() {
				l.descend(child)
			}
		}
	}
}

func (l *look) diagnoseWorkload(o readiness.Fields) {
	f := l.familyOf(o)
	blamed := f.current
	switch {
	case l.over:
		// A Job that gives up deletes the pods that show why.
		blamed = slices.Concat(f.current, f.departed)
	case o.Text("spec", "updateStrategy", "type") == "OnDelete":
		blamed = slices.Concat(f.current, f.old)
	}
	active := len(f.old)
	for _, pod := range blamed {
		l.noteStarts(pod)
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !finished {
			active++
		}
		l.running = l.running || readiness.OneShot(pod) && pod.Status.Phase == corev1.PodRunning
		if l.telling == nil || readiness.PodReady(l.telling) && !readiness.PodReady(pod) {
			l.telling = pod
		}
		if pod.Status.Phase != corev1.PodSucceeded && !readiness.PodReady(pod) {
			l.diagnosePod(pod)
		}
	}
	if kindOf(o) == "StatefulSet.apps" && len(l.causes) == 0 {
		l.blameBlockingPod(o, f.old)
	}
	if f.hidden && f.maker == nil {
		f.maker = o // a Deployment repeats its ReplicaSets' failure
	}
	if active < wantedPods(o) && f.maker != nil && kindOf(o) != "Pod" {
		l.blameRefusal(f)
	}
}

func (l *look) diagnosePod(pod *corev1.Pod) {
	for _, found := range readiness.PodCauses(pod, l.events(warnings(), pod.Namespace, pod.UID)) {
		l.blame(found, pod)
	}
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		if pod.Spec.NodeName == "" {
			if claim := l.read(claims(), pod.Namespace, nameKey(pod.Namespace, name)).live(); claim != nil {
				l.diagnoseClaim(claim.fields())
			}
		}
	}
}

// blameBlockingPod names the trap of a StatefulSet, which does not replace a pod that is not ready.
func (l *look) blameBlockingPod(o readiness.Fields, old []*corev1.Pod) {
	at := slices.IndexFunc(old, func(pod *corev1.Pod) bool { return !readiness.PodReady(pod) })
	if at >= 0 && o.Text("spec", "podManagementPolicy") != "Parallel" {
		text := fmt.Sprintf("the rollout waits for %s, an old pod that is not ready; delete it to go on", old[at].Name)
		l.blame(readiness.Cause{Label: "held up by an old pod", Key: text, Text: text}, nil)
	}
}

// blameRefusal finds why the server will not create a workload's pods.
func (l *look) blameRefusal(f family) {
	refusal := readiness.Cause{Outlook: readiness.RarelyHeals, Label: "pods refused", Key: "refused"}
	if kind := kindOf(f.maker); kind != "StatefulSet.apps" && kind != "DaemonSet.apps" && kind != "Job.batch" {
		if failure := f.maker.Condition("ReplicaFailure"); failure.Text("status") == "True" {
			refusal.Text = "pods refused: " + failure.Text("message")
			l.blame(refusal, nil)
		}
		return
	}
	// The other kinds say it only in events, which outlive the trouble.
	for _, event := range l.events(warnings(), namespaceOf(f.maker), uidOf(f.maker)) {
		madeSince := func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(lastSeen(event)) }
		if event.Reason != "FailedCreate" || slices.ContainsFunc(f.current, madeSince) {
			continue
		}
		// An unready pod may be why the next one is not made, and an older event may be about an older spec.
		sameMoment := func(pod *corev1.Pod) bool {
			return pod.CreationTimestamp.Time.Equal(lastSeen(event)) && !readiness.PodReady(pod)
		}
		if slices.ContainsFunc(f.current, sameMoment) || f.hidden && f.maker.Count("status", "replicas")+f.maker.Count("status", "active") > 0 ||
			l.Changed && lastSeen(event).Before(lastWrite(l.Applied, false)) {
			refusal.Outlook = readiness.OftenHeals
		}
		refusal.Text = "pods refused: " + strings.TrimPrefix(event.Message, "(combined from similar events): ")
		l.blame(refusal, nil)
		return
	}
}

func (l *look) diagnoseClaim(claim readiness.Fields) {
	if claim.Text("status", "phase") == "Bound" {
		return
	}
	events := l.events(eventsOf("PersistentVolumeClaim"), namespaceOf(claim), uidOf(claim))
	if len(events) > 0 {
		event := events[max(0, slices.IndexFunc(events, func(e *corev1.Event) bool { return e.Type == corev1.EventTypeWarning }))]
		text := fmt.Sprintf("claim %s: %s", claim.Text("metadata", "name"), event.Message)
		l.blame(readiness.Cause{Label: event.Reason, Key: "claim " + event.Reason, Text: text}, nil)
	}
}

// awaitsConsumer serves users who may not read storage classes.
func (l *look) awaitsConsumer(claim readiness.Fields) bool {
	if !readiness.Unclaimed(claim) || !slices.Contains(l.hidden, "storageclasses") {
		return false
	}
	events := l.events(eventsOf("PersistentVolumeClaim"), namespaceOf(claim), uidOf(claim))
	return len(events) > 0 && events[0].Reason == "WaitForFirstConsumer"
}

func (l *look) blameLatestWarning(o readiness.Fields) {
	events := l.events(warnings(), namespaceOf(o), uidOf(o))
	if len(events) > 0 && !lastSeen(events[0]).Before(lastWrite(o, false)) {
		l.blame(readiness.Cause{Label: events[0].Reason, Key: "warning", Text: events[0].Reason + ": " + events[0].Message}, nil)
	}
}
