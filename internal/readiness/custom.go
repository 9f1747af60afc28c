package readiness

import (
	"cmp"
	"maps"
	"slices"
)

// maxDepth is how far below status the general rules look.
const maxDepth = 2

// evidence is what the parts of a status say, sorted by how much they weigh.
type evidence struct {
	// firm evidence speaks for the whole object, and hints speak for a part of it.
	firm, hints []Status
	// guesses rest on unfamiliar words, and count only when there is nothing else.
	guesses []Status
	// parts is the hints that come from nested statuses.
	parts []Status
	// vouched is set if the controller says in so many words that the object is ready.
	vouched bool
	// onlyReconciled is set if all that it means by that is that its own last pass had no error.
	onlyReconciled bool
	// finishes is set for a kind that is not done while it is running.
	finishes bool
}

func noStatus() Status { return is(Unknown, "no controller has written a status") }

// olderThan reports whether a status or condition is about an earlier spec of o.
func (f Fields) olderThan(o Fields) bool {
	for _, name := range []string{"observedGeneration", "lastObservedGeneration", "reconciledGeneration", "lastReconciledGeneration", "lastAppliedGeneration"} {
		if observed, ok := f.Int(name); ok {
			return observed < o.Count("metadata", "generation")
		}
	}
	return false
}

// custom judges a kind of which nothing is known but the conventions that most controllers follow.
func custom(o Fields, promise *Promise) Status {
	status := o.Map("status")
	for _, name := range []string{"suspend", "suspended", "paused"} {
		if o.At("spec", name) == true {
			return is(Suspended, "spec.%s is set", name)
		}
	}
	if text := o.Text("status"); text != "" {
		status = Fields{"status": text}
	}
	switch {
	case len(status) == 0 && promise != nil && !promise.Reports:
		return assumed("accepted; this kind reports no readiness")
	case len(status) == 0:
		return noStatus()
	case status.olderThan(o):
		return is(Progressing, notObserved)
	}

	e := evidence{finishes: runsToEnd(o.Text("kind"))}
	status, silent := matchParents(o, status)
	for _, parent := range silent {
		e.firm = append(e.firm, is(Progressing, "no word from its parent %s", parent))
	}
	e.readConditions(o, status)
	e.readFields(status, promise)
	e.readCounts(o, status)
	e.readGoals(status)
	e.readParts(o, status, maxDepth)

	verdict, found := worst(e.firm)
	if hint, hinted := worst(e.doubts(found)); hinted && (!found || severity(hint) > severity(verdict)) {
		verdict, found = hint, true
		verdict.Assumed = hint.State == Ready
	}
	if promise != nil && (!found || verdict.State == Ready) {
		for _, name := range promise.conditions {
			if o.Condition(name) == nil && !e.vouched {
				return is(Progressing, "no controller has written the %s condition", name)
			}
		}
	}
	switch {
	case found:
		return verdict
	case status["parents"] != nil || status["ancestors"] != nil:
		return is(Progressing, "nothing that it refers to has accepted it")
	case promise != nil && !promise.Reports:
		return assumed("accepted; this kind reports no readiness")
	case promise == nil && status["observedGeneration"] != nil && status["conditions"] == nil:
		return assumed("its controller has seen it, and reports no readiness")
	}
	return is(Unknown, "its status says nothing of readiness")
}

// doubts is the lesser evidence that still counts.
func (e *evidence) doubts(hasFirm bool) []Status {
	switch {
	case e.vouched && e.onlyReconciled:
		return e.parts
	case e.vouched:
		return nil
	case hasFirm:
		return slices.Concat(e.hints, e.parts)
	}
	return slices.Concat(e.hints, e.parts, e.guesses)
}

func severity(s Status) int {
	if s.Terminal {
		return 4
	}
	return slices.Index([]State{Ready, Progressing, Suspended, Failed}, s.State)
}

func worst(all []Status) (Status, bool) {
	if len(all) == 0 {
		return Status{}, false
	}
	return slices.MaxFunc(all, func(a, b Status) int { return cmp.Compare(severity(a), severity(b)) }), true
}

func (t tone) state() State {
	return [...]State{neutral: Unknown, good: Ready, busy: Progressing, paused: Suspended, bad: Failed}[t]
}

// readParts reads the statuses nested in a status, such as a route's for each of its gateways.
func (e *evidence) readParts(o, status Fields, depth int) {
	if depth == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(status)) {
		if past := []string{"history", "last", "previous", "conditions"}; slices.Contains(past, firstWord(name)) || slices.Contains(past, lastWord(name)) {
			continue
		}
		parts := status.List(name)
		if part := status.Map(name); part != nil {
			parts = append(parts, part)
		}
		for _, part := range parts {
			inner := evidence{finishes: e.finishes}
			inner.readConditions(o, part)
			hasConditions := len(inner.firm) > 0
			inner.readFields(part, nil)
			inner.readParts(o, part, depth-1)
			found, ok := worst(inner.firm)
			if !ok {
				continue
			}
			found.Reason, found.Terminal = name+": "+found.Reason, false
			if hasConditions && found.State == Ready || namesState(name) {
				e.firm = append(e.firm, found)
			} else {
				e.parts = append(e.parts, found)
			}
		}
	}
}
