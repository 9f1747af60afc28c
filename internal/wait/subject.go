package wait

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"davit.dev/davit/internal/readiness"
)

type subscription struct {
	feed *feed
	key  string
}

// subject is one target in one call, and what is remembered between looks at it.
type subject struct {
	call *call
	Target
	index   int
	uid     types.UID
	promise *readiness.Promise

	// queued is guarded by call.wokenMu, and reads by Tracker.mu.
	queued bool
	reads  map[subscription]bool
	timer  *time.Timer
	// closed means that the call is not waiting for it; finished, that it is not looked at again.
	closed, finished bool
	wasUnanswered    bool
	last             Update

	// troubledSince and troubledUntil span the present run of faults that rarely heal.
	troubledSince, troubledUntil time.Time
	// seen is when each container, among other things, was first seen as it is now.
	seen map[string]time.Time
	logs map[string]*logTail
	// witnesses are by container ID, and the latest also by name and restart count.
	witnesses map[string]*witness
	// reacted is set once its controller has been seen to act on this run's change.
	reacted            bool
	followedGeneration int64
}

func (s *subject) finish() {
	s.finished = true
	if s.timer != nil {
		s.timer.Stop()
	}
	s.call.release(s)
}

// refresh judges the subject, and reports whether that is news.
func (s *subject) refresh() (update Update, changed bool, err error) {
	l := &look{subject: s, now: time.Now()}
	object, status, err := l.judge()
	if err != nil {
		return Update{}, false, err
	}
	update = l.describe(object, status)
	changed = !sameNews(update, s.last)
	s.last = update

	closed := status.Settled() || s.call.once && !l.loading
	s.call.account(s, closed, l.unanswered)
	switch {
	case closed && (s.call.once || !l.lasting):
		s.finish()
	case l.again.IsZero():
	case s.timer == nil:
		s.timer = time.AfterFunc(time.Until(l.again), s.wake)
	default:
		s.timer.Reset(time.Until(l.again))
	}
	return update, changed, nil
}

// firstSeen returns when a thing was first asked about.
func (l *look) firstSeen(thing string) time.Time {
	if l.seen == nil {
		l.seen = map[string]time.Time{}
	}
	l.seen[thing] = cmp.Or(l.seen[thing], l.now)
	return l.seen[thing]
}

// judge returns the latest form of the object, and where it stands.
func (l *look) judge() (readiness.Fields, readiness.Status, error) {
	applied := readiness.Fields(l.Applied)
	if applied != nil && l.reads == nil {
		l.uid = uidOf(applied)
		if status, ok := l.atAGlance(applied); ok {
			return applied, status, nil
		}
	}
	r := l.readSelf()
	if r.refusal != nil {
		return nil, readiness.Status{}, r.refusal
	}
	if l.call.once && !r.listed && l.outage != nil {
		return nil, readiness.Status{}, l.outage
	}
	current := r.live()
	if current != nil && l.predatesApplied(current.GetResourceVersion()) {
		current = nil
	}
	if current != nil {
		l.uid = current.GetUID()
		object := current.fields()
		return object, l.assess(object), nil
	}

	var grave *entry
	for _, e := range r.entries {
		if e.gone() && e.GetUID() == l.uid {
			grave = e
		}
	}
	switch {
	case grave != nil:
		return grave.fields(), l.deleted(grave.fields()), nil
	case applied == nil && (!r.listed || !l.call.once):
		return nil, readiness.Status{State: readiness.Progressing, Reason: "not found yet"}, nil
	case applied == nil || r.listed && r.live() == nil && !l.predatesApplied(r.version):
		return applied, l.deleted(applied), nil
	}
	// The watch has not caught up with the apply, so that is the latest known.
	l.loading = l.loading || l.outage == nil
	return applied, l.assess(applied), nil
}

// readSelf narrows the watch to the one name for a user whose role names the object.
func (l *look) readSelf() reading {
	from, key := sourceOf(l.Resource), nameKey(l.Namespace, l.Name)
	// Such a kind is ready if it exists, and a namespace's Secrets and ConfigMaps can be large.
	from.metadataOnly = readiness.Builtin(l.Resource.Group) && !l.Resource.HasStatus && l.call.rules.Readiness(l.Resource.GVK()) == nil
	r := l.read(from, l.Namespace, key)
	if r.refusal != nil {
		l.hidden = nil
		r = l.read(from.where(fields.OneTermEqualSelector("metadata.name", l.Name).String()), l.Namespace, key)
	}
	return r
}

func (l *look) predatesApplied(version string) bool {
	order, err := resourceversion.CompareResourceVersion(version, readiness.Fields(l.Applied).Text("metadata", "resourceVersion"))
	return err == nil && order < 0
}
