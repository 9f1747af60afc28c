package wait

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/rules"
)

// resultPatience is how long the result of deleted work may lag behind its
// deletion, since it comes by other watches.
const resultPatience = 3 * time.Second

func failed(reason string) readiness.Status {
	return readiness.Status{State: readiness.Failed, Terminal: true, Reason: reason}
}

// deleted judges an object that is gone, given its last known form. For a Job
// with a TTL, and kinds whose rule says so, that is how work ends.
func (l *look) deleted(o readiness.Fields) readiness.Status {
	l.absent = true
	if o == nil {
		return failed("it does not exist")
	}
	known := l.knowledge()
	known.Find = l.find
	worker, expected := o, o.At("spec", "ttlSecondsAfterFinished") != nil
	if rule := known.Rules.Readiness(o.GVK()); rule != nil {
		expected, _ = rule.DeletedOnFinish.Holds(rules.Variables{"self": map[string]any(o)})
	}
	if ref, follows := known.Followed(o); follows && expected {
		worker = l.find(ref)
	}
	status := progressing("deleted; looking for its result")
	if result, ok := l.result(worker); ok && (expected || l.Resource.Kind == "Job" || l.Resource.Kind == "Pod") {
		status = result
	} else if !expected {
		return failed("it was deleted")
	}
	switch {
	case status.Terminal:
		l.over = true
		l.diagnose(worker)
		return l.applyGrace(status)
	case status.Settled():
		status.Reason += ", then deleted"
	case l.call.once && !l.loading || l.passed(l.firstSeen("deletion").Add(resultPatience)) && !l.loading:
		return failed("it was deleted before its result could be read")
	}
	return status
}

// result finds how deleted work ended: from its last status, its events or its pods.
func (l *look) result(work readiness.Fields) (readiness.Status, bool) {
	if work == nil {
		return readiness.Status{}, false
	}
	if status := (readiness.Knowledge{Redact: l.call.Redact}).Judge(work); status.Terminal || status.State == readiness.Ready && status.Reason != "running" {
		return status, true
	}
	if work.Text("kind") != "Job" {
		return readiness.Status{}, false
	}
	for _, event := range l.events(eventsOf("Job"), namespaceOf(work), uidOf(work)) {
		switch event.Reason {
		case "Completed":
			return readiness.Status{State: readiness.Ready, Reason: "completed"}, true
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded":
			return failed("the Job failed: " + event.Reason + ": " + l.call.Redact(event.Message)), true
		}
	}
	if uidOf(work) == l.uid {
		return readiness.Status{}, false
	}
	// An operator may clear up as soon as the leading pod ends, before the Job does.
	var lead *corev1.Pod
	for _, e := range l.read(pods(), namespaceOf(work), string(uidOf(work))).entries {
		pod := e.Object.(*corev1.Pod)
		index := pod.Annotations["batch.kubernetes.io/job-completion-index"]
		if (index == "" || index == "0") && (lead == nil || lead.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			lead = pod
		}
	}
	switch {
	case lead == nil:
	case lead.Status.Phase == corev1.PodSucceeded:
		return readiness.Status{State: readiness.Ready, Reason: "its leading pod completed"}, true
	case lead.Status.Phase == corev1.PodFailed:
		return failed("its leading pod failed"), true
	}
	return readiness.Status{}, false
}
