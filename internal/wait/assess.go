package wait

import (
	"fmt"
	"reflect"
	"time"

	"davit.dev/davit/internal/readiness"
)

const (
	// diagnoseAfter spares the watches of events to what is ready in a moment.
	diagnoseAfter = 500 * time.Millisecond
	// recoveryTime is how long faults must stay away for the grace to start afresh.
	recoveryTime = 20 * time.Second
)

func progressing(format string, args ...any) readiness.Status {
	return readiness.Status{State: readiness.Progressing, Reason: fmt.Sprintf(format, args...)}
}

func (l *look) knowledge() readiness.Knowledge {
	return readiness.Knowledge{Rules: l.call.rules, Promise: l.promise, Redact: l.call.Redact}
}

// atAGlance settles, without any watch, an object that leaves nothing to wait for or to doubt.
func (l *look) atAGlance(o readiness.Fields) (readiness.Status, bool) {
	if l.unattended(o) {
		return accepted(), true
	}
	known := l.knowledge()
	status := known.Judge(o)
	_, follows := known.Followed(o)
	return status, status.Settled() && !follows && !l.mayBeStale(o) && !l.mayBeFlapping(o)
}

// assess judges an object together with what it owns, and with the time that has passed.
func (l *look) assess(o readiness.Fields) readiness.Status {
	if l.unattended(o) {
		return accepted()
	}
	known := l.knowledge()
	known.Find = l.find
	status, worker := known.Judge(o), o
	ref, follows := known.Followed(o)
	if follows {
		if followed := l.find(ref); followed != nil {
			worker = followed
		}
	}
	if l.loading && follows && status.Settled() {
		status = progressing("looking for its %s", ref.Kind)
	}
	if l.Resource.Kind == "PersistentVolumeClaim" && !status.Settled() && l.awaitsConsumer(o) {
		status = readiness.AwaitsConsumer()
	}
	status = l.distrustStale(o, worker, status)
	if status.State == readiness.Ready {
		status = l.confirm(worker, status)
	}
	if status.Settled() {
		return status
	}
	if status.Terminal && l.mayRecover() {
		status.State, status.Terminal = readiness.Progressing, false
	}
	if status.Terminal && l.inheritedDeadline(o) {
		status.Terminal = false
	}
	l.over = status.Terminal && kindOf(worker) != "Deployment.apps"
	if l.call.once || status.State == readiness.Failed || l.passed(l.call.began.Add(diagnoseAfter)) {
		l.diagnose(worker)
	}
	if status.State == readiness.Unknown || l.onlyDefaulted(o) {
		return l.awaitController(o, status)
	}
	return l.applyGrace(status)
}

// inheritedDeadline spots a passed deadline that belongs to the rollout before
// this one: on a rollback the controller clears it only once a pod has changed.
func (l *look) inheritedDeadline(o readiness.Fields) bool {
	before := readiness.Fields(l.Applied)
	return l.Changed && kindOf(o) == "Deployment.apps" && !before.Observed() &&
		reflect.DeepEqual(before.Condition("Progressing"), o.Condition("Progressing"))
}

// applyGrace decides whether a fault has lasted long enough to be a failure.
func (l *look) applyGrace(status readiness.Status) readiness.Status {
	outlook := readiness.OftenHeals
	if len(l.causes) > 0 {
		outlook = l.causes[0].Outlook
		if !status.Terminal {
			status.Reason = amend(status.Reason, ": "+l.causes[0].Label)
		}
	}
	if status.Terminal {
		outlook = readiness.NeverHeals
	} else if status.State == readiness.Failed {
		outlook = max(outlook, readiness.RarelyHeals)
	}
	status.State, status.Terminal = readiness.Progressing, false
	if outlook == readiness.OftenHeals {
		if l.troubledUntil.IsZero() {
			l.troubledUntil = l.now
		}
		return status
	}
	if l.troubledSince.IsZero() || !l.troubledUntil.IsZero() && l.now.Sub(l.troubledUntil) > recoveryTime {
		l.troubledSince = l.now
	}
	l.troubledUntil = time.Time{}

	switch {
	case outlook == readiness.MayRecur:
		return status
	case outlook == readiness.NeverHeals:
		if !l.call.once && l.awaitingDetails() {
			return status
		}
		status.Terminal = true
	case l.call.once:
	case !l.passed(l.troubledSince.Add(l.call.Grace)) || l.outage != nil || l.awaitingDetails():
		return status
	default:
		status.Reason = amend(status.Reason, "; no better after "+l.call.Grace.String())
	}
	status.State = readiness.Failed
	return status
}

// awaitingDetails holds a failure back for a moment, until its cause and log have arrived.
func (l *look) awaitingDetails() bool {
	const patience = 2 * time.Second
	return l.loading && !l.passed(l.firstSeen("failure").Add(patience))
}
