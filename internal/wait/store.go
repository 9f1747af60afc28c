package wait

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// afterlife is how long the last state of a deleted object is kept. It is all
// that tells how a Job ended that was deleted on finishing.
const afterlife = time.Minute

// entry is an object as last seen. Entries and their objects never change.
type entry struct {
	metav1.Object
	// deleted is when the object was seen to be gone, or zero.
	deleted time.Time
}

func (e *entry) gone() bool { return !e.deleted.IsZero() }

// store finds objects by name, by owner and, for events, by what they are about.
type store struct {
	entries map[types.UID]*entry
	index   map[string]map[types.UID]*entry
	graves  []*entry // oldest first
}

func newStore() store {
	return store{entries: map[types.UID]*entry{}, index: map[string]map[types.UID]*entry{}}
}

func nameKey(namespace, name string) string { return namespace + "/" + name }

func keysOf(object metav1.Object) []string {
	if event, ok := object.(*corev1.Event); ok {
		return []string{string(event.InvolvedObject.UID)}
	}
	keys := []string{nameKey(object.GetNamespace(), object.GetName())}
	for _, owner := range object.GetOwnerReferences() {
		keys = append(keys, string(owner.UID))
	}
	return keys
}

// identity stands in for the UID that some aggregated APIs leave out.
func identity(object metav1.Object) types.UID {
	if uid := object.GetUID(); uid != "" {
		return uid
	}
	return types.UID(nameKey(object.GetNamespace(), object.GetName()))
}

// put records an object, and returns the index keys that it touched.
func (s *store) put(object metav1.Object, deleted bool) []string {
	for len(s.graves) > 0 && time.Since(s.graves[0].deleted) > afterlife {
		if grave := s.graves[0]; s.entries[identity(grave)] == grave {
			s.remove(identity(grave))
		}
		s.graves = s.graves[1:]
	}
	uid, e, keys := identity(object), &entry{Object: object}, keysOf(object)
	if deleted {
		e.deleted = time.Now()
		s.graves = append(s.graves, e)
	}
	former := s.remove(uid)
	s.entries[uid] = e
	for _, key := range keys {
		if s.index[key] == nil {
			s.index[key] = map[types.UID]*entry{}
		}
		s.index[key][uid] = e
	}
	if slices.Equal(former, keys) {
		return keys
	}
	return append(keys, former...)
}

func (s *store) remove(uid types.UID) []string {
	e := s.entries[uid]
	if e == nil {
		return nil
	}
	delete(s.entries, uid)
	keys := keysOf(e.Object)
	for _, key := range keys {
		if delete(s.index[key], uid); len(s.index[key]) == 0 {
			delete(s.index, key)
		}
	}
	return keys
}

// replace takes a fresh list. What is missing from it was deleted unseen.
func (s *store) replace(items []runtime.Object) {
	listed := make(map[types.UID]bool, len(items))
	for _, item := range items {
		if object, ok := item.(metav1.Object); ok {
			listed[identity(object)] = true
			s.put(object, false)
		}
	}
	var missing []metav1.Object
	for uid, e := range s.entries {
		if !listed[uid] && !e.gone() {
			missing = append(missing, e.Object)
		}
	}
	for _, object := range missing {
		s.put(object, true)
	}
}
