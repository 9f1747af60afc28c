package wait

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/readiness"
)

// look is one judgement of a subject. Whatever it reads subscribes the subject
// to changes, and starts the watch if there is none.
type look struct {
	*subject
	now time.Time
	// again is when to judge again even if nothing changes.
	again time.Time
	// loading is set when something read has not arrived yet.
	loading bool
	// outage is why something read may be out of date.
	outage error
	// hidden names the resources that the user may not read.
	hidden []string

	causes []*cause
	// telling is the pod whose containers say most about the subject.
	telling         *corev1.Pod
	running, absent bool
	// unanswered is set while no controller has said how the subject is doing.
	unanswered bool
	// over is set when the subject has failed for good.
	over bool
	// lasting is set for a subject that can break after it was ready.
	lasting bool
}

// reading is what a feed holds under one key.
type reading struct {
	// entries are in order of name, and include those deleted lately.
	entries []*entry
	version string
	listed  bool
	// refusal is set if the user may not list the kind.
	refusal error
}

func (l *look) read(from source, namespace, key string) reading {
	t := l.call.Tracker
	t.mu.Lock()
	f := t.feedFor(from, namespace, l.call.once)
	if f.readers[key] == nil {
		f.readers[key] = map[*subject]bool{}
	}
	if l.reads == nil {
		l.reads = map[subscription]bool{}
	}
	f.readers[key][l.subject], l.reads[subscription{f, key}] = true, true
	r := reading{version: f.version, listed: f.listed}
	for _, e := range f.index[key] {
		r.entries = append(r.entries, e)
	}
	switch {
	case f.denied():
		r.refusal = f.err
	case f.err != nil:
		l.outage = f.err
	case !f.listed:
		l.loading = true
	}
	t.mu.Unlock()

	if r.refusal != nil && !slices.Contains(l.hidden, from.Resource) {
		l.hidden = append(l.hidden, from.Resource)
	}
	slices.SortFunc(r.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time))
	})
	return r
}

// live returns the newest entry that still exists, or nil.
func (r reading) live() *entry {
	for _, e := range slices.Backward(r.entries) {
		if !e.gone() {
			return e
		}
	}
	return nil
}

// events returns what was said of an object, newest first.
func (l *look) events(from source, namespace string, about types.UID) (events []*corev1.Event) {
	for _, e := range l.read(from, cmp.Or(namespace, metav1.NamespaceDefault), string(about)).entries {
		if event, ok := e.Object.(*corev1.Event); ok && !e.gone() {
			events = append(events, event)
		}
	}
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	return events
}

func lastSeen(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time)
}

// find is a readiness.Finder over the feeds.
func (l *look) find(ref readiness.Ref) readiness.Fields {
	resource := l.call.resourceOf(ref)
	if resource.Resource == "" {
		return nil
	}
	if !resource.Namespaced {
		ref.Namespace = ""
	}
	r := l.read(sourceOf(resource), ref.Namespace, nameKey(ref.Namespace, ref.Name))
	if e := r.live(); e != nil && l.mayFollow(e) {
		return e.fields()
	}
	for _, e := range slices.Backward(r.entries) {
		if l.owns(e) {
			return e.fields() // deleted with its owner, or on finishing
		}
	}
	return nil
}

func (l *look) owns(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == l.uid })
}

// mayFollow rules out what an earlier object of the subject's name left behind.
func (l *look) mayFollow(object metav1.Object) bool {
	return !slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == l.Resource.Kind && owner.Name == l.Name && owner.UID != l.uid
	})
}

// passed reports whether a moment has come, and otherwise asks to be woken then.
func (l *look) passed(moment time.Time) bool {
	if !l.now.Before(moment) {
		return true
	}
	if l.again.IsZero() || moment.Before(l.again) {
		l.again = moment
	}
	return false
}

func (e *entry) fields() readiness.Fields {
	if object, ok := e.Object.(*unstructured.Unstructured); ok {
		return object.Object
	}
	object, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(e.Object) // any typed object converts
	return object
}

func uidOf(o readiness.Fields) types.UID { return types.UID(o.Text("metadata", "uid")) }

func namespaceOf(o readiness.Fields) string { return o.Text("metadata", "namespace") }
