package wait

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/internal/readiness"
)

// reactionTime is how long a controller gets to show that an update unsettled
// its object, where the status cannot tell which spec it is about.
const reactionTime = 2 * time.Second

// unattended reports whether an object waits for a program that a sandbox only pretends to run.
func (s *subject) unattended(o readiness.Fields) bool {
	switch group := s.Resource.Group; {
	case !s.call.Sandbox || group == "xos.davit.dev":
		return false
	case readiness.Builtin(group):
		return s.Resource.Kind == "APIService"
	}
	// Someone may be running the controller beside the sandbox.
	return !statusWritten(o)
}

func accepted() readiness.Status {
	return readiness.Status{State: readiness.Ready, Assumed: true, Reason: "accepted; no operator runs in a sandbox"}
}

func statusWritten(o readiness.Fields) bool {
	return slices.ContainsFunc(o.List("metadata", "managedFields"), func(manager readiness.Fields) bool {
		return manager.At("fieldsV1", "f:status") != nil
	})
}

// onlyDefaulted reports whether a custom resource's status is just its CRD's default.
func (l *look) onlyDefaulted(o readiness.Fields) bool {
	return l.promise != nil && o["status"] != nil && o.At("metadata", "managedFields") != nil && !statusWritten(o) && len(l.causes) == 0
}

// awaitController gives a controller the grace to say something about an object.
func (l *look) awaitController(o readiness.Fields, status readiness.Status) readiness.Status {
	if len(l.causes) > 0 || l.running {
		return l.applyGrace(status) // it has made pods, so it is there
	}
	if l.call.once {
		return status
	}
	if l.onlyDefaulted(o) {
		status.Reason = "no controller has written a status"
	}
	l.unanswered = true
	// The operator may be among the workloads that are still starting, or be working through a queue.
	since := slices.MaxFunc([]time.Time{l.call.began, l.call.startedUp, l.call.answered[l.Resource]}, time.Time.Compare)
	if l.call.starting > 0 || !l.passed(since.Add(l.call.Grace)) || l.loading || l.outage != nil {
		return progressing("%s", status.Reason)
	}
	if _, follows := l.knowledge().Followed(o); statusWritten(o) && !follows && len(o.Map("status")) > 0 {
		return readiness.Status{State: readiness.Ready, Assumed: true, Reason: status.Reason + " after " + l.call.Grace.String()}
	}
	return readiness.Status{State: readiness.Failed, Reason: status.Reason + " after " + l.call.Grace.String() + "; is its operator running?"}
}

// mayRecover gives an unchanged object that had already stalled a moment for
// its controller to notice what else this run has mended, such as a linked object.
func (l *look) mayRecover() bool {
	const patience = 5 * time.Second
	return !l.Changed && l.Applied != nil && !readiness.Builtin(l.Resource.Group) &&
		l.knowledge().Judge(l.Applied).Terminal && !l.passed(l.call.began.Add(patience))
}

// mayBeStale reports whether this run updated an object whose status does not say which spec it is about.
func (l *look) mayBeStale(o readiness.Fields) bool {
	if !l.Changed || l.reacted || readiness.Builtin(l.Resource.Group) || o.Count("metadata", "generation") < 2 ||
		len(readiness.Fields(l.Applied).Map("status")) == 0 || l.promise != nil && !l.promise.Reports {
		return false
	}
	return !mentions(o["status"], "observedGeneration")
}

func mentions(value any, field string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mentions(item, field) })
	case map[string]any:
		for name, child := range value {
			if name == field || mentions(child, field) {
				return true
			}
		}
	}
	return false
}

// distrustStale withholds a verdict that the object already had before this run's update.
func (l *look) distrustStale(o, worker readiness.Fields, status readiness.Status) readiness.Status {
	if !l.mayBeStale(o) {
		return status
	}
	patience := min(reactionTime, l.call.Grace)
	if rule := l.call.rules.Readiness(o.GVK()); rule != nil && rule.StaleAfterUpdate {
		patience = l.call.Grace
	}
	l.reacted = !reflect.DeepEqual(o["status"], l.Applied["status"])
	if uidOf(worker) != l.uid {
		generation := worker.Count("metadata", "generation")
		l.reacted = l.reacted || l.followedGeneration != 0 && generation != l.followedGeneration ||
			lastWrite(worker, false).After(lastWrite(l.Applied, false))
		l.followedGeneration = generation
	}
	switch {
	case l.reacted || status.State != readiness.Ready && status.State != readiness.Failed:
	case !l.passed(l.call.began.Add(patience)):
		return progressing("its status is from before the update")
	case status.State == readiness.Ready:
		status.Assumed, status.Reason = true, amend(status.Reason, "; unchanged since the update")
	}
	return status
}

// lastWrite returns when, by the server's clock, an object's status or else its spec was last written.
func lastWrite(o readiness.Fields, status bool) (last time.Time) {
	for _, manager := range o.List("metadata", "managedFields") {
		at, err := time.Parse(time.RFC3339, manager.Text("time"))
		if err == nil && at.After(last) && status == (manager.Text("subresource") == "status") {
			last = at
		}
	}
	return last
}

// amend adds to the first line of a reason.
func amend(reason, addition string) string {
	first, rest, _ := strings.Cut(reason, "\n")
	if strings.HasSuffix(first, addition) {
		return reason
	}
	return strings.TrimSuffix(first+addition+"\n"+rest, "\n")
}
