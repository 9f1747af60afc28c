package podevents

import (
	"slices"
)

// ledger is all that must outlive the process. Replaying the journal rebuilds it.
type ledger struct {
	// position is the resource version up to which pods are accounted for.
	position string
	pods     map[string]*Pod // by UID
	// unsent are the events after the first sent, oldest first.
	unsent []change
	sent   int
	// backlog is the weight of unsent.
	backlog  int
	subjects map[string]*subject
}

type subject struct {
	pods     map[string]*Pod
	unsent   int
	lastSent string
}

// transaction is one entry of the journal.
type transaction struct {
	Position string `json:"position"`
	Sent     int    `json:"sent"`
	// Unsent is set only in a snapshot, whose Changes note every pod.
	Unsent  []change `json:"unsent,omitempty"`
	Changes []change `json:"changes,omitempty"`
}

func newLedger() *ledger {
	return &ledger{pods: map[string]*Pod{}, subjects: map[string]*subject{}}
}

func (l *ledger) subjectOf(pod *Pod) *subject {
	s := l.subjects[pod.Subject()]
	if s == nil {
		s = &subject{pods: map[string]*Pod{}}
		l.subjects[pod.Subject()] = s
	}
	return s
}

func (l *ledger) dropIfIdle(pod *Pod) {
	if s := l.subjectOf(pod); s.unsent == 0 && len(s.pods) == 0 {
		delete(l.subjects, pod.Subject())
	}
}

func (l *ledger) apply(c change) {
	s := l.subjectOf(c.Pod)
	if c.Status == Deleted || c.Status == forgotten {
		delete(l.pods, c.Pod.UID)
		delete(s.pods, c.Pod.UID)
	} else {
		l.pods[c.Pod.UID], s.pods[c.Pod.UID] = c.Pod, c.Pod
	}
	if c.Status != noted && c.Status != forgotten {
		l.queue(c)
	}
	l.dropIfIdle(c.Pod)
}

func (l *ledger) queue(c change) {
	l.unsent, l.backlog = append(l.unsent, c), l.backlog+c.Pod.weight()
	l.subjectOf(c.Pod).unsent++
}

// acknowledge takes the oldest events off the queue.
func (l *ledger) acknowledge(count int) {
	for _, c := range l.unsent[:count] {
		s := l.subjectOf(c.Pod)
		s.unsent, s.lastSent = s.unsent-1, c.Status
		l.backlog -= c.Pod.weight()
		l.dropIfIdle(c.Pod)
	}
	l.unsent, l.sent = l.unsent[count:], l.sent+count
}

func (l *ledger) snapshot() transaction {
	t := transaction{Position: l.position, Sent: l.sent, Unsent: slices.Clone(l.unsent)}
	for _, pod := range l.pods {
		t.Changes = append(t.Changes, change{Status: noted, Pod: pod})
	}
	return t
}

// replay rebuilds a ledger from a snapshot and the transactions after it.
func replay(transactions []transaction) *ledger {
	l := newLedger()
	for i, t := range transactions {
		if i == 0 {
			l.sent = t.Sent
		}
		for _, c := range t.Unsent {
			l.queue(c)
		}
		for _, c := range t.Changes {
			l.apply(c)
		}
		l.acknowledge(min(max(t.Sent-l.sent, 0), len(l.unsent)))
		l.position = t.Position
	}
	return l
}

// compare returns the changes that bring the ledger up to date with a pod.
func (l *ledger) compare(pod *Pod, gone bool) []change {
	with := func(status, lastEvent string) change {
		copied := *pod
		copied.LastEvent = lastEvent
		return change{Status: status, Pod: &copied}
	}
	var changes []change
	known := l.pods[pod.UID]
	if known != nil && known.Record == "" && pod.Record != "" {
		// It was sealed again after the key was lost, and goes back to its instance.
		changes, known = append(changes, change{Status: forgotten, Pod: known}), nil
	} else if known != nil {
		pod.Record = known.Record // so that an edit does not change the id
	}
	switch {
	case known == nil:
		changes = append(changes, with(Created, Created))
	case !known.samePayload(pod):
		changes = append(changes, with(Updated, Updated))
	case known.Image != pod.Image:
		changes = append(changes, with(noted, known.LastEvent))
	}
	if gone {
		changes = append(changes, with(Deleted, Deleted))
	}
	return changes
}
