package xos

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// listeners sets up the cache's informers and indexes, and returns a handler for each informer.
func (s *synchronizer) listeners(ctx context.Context) (map[cache.Informer]toolscache.ResourceEventHandler, error) {
	listeners := map[cache.Informer]toolscache.ResourceEventHandler{}
	for kind, m := range s.models {
		for name := range m.links {
			if err := s.index(ctx, kind, name, func(r record) string { return r.text(name) }); err != nil {
				return nil, err
			}
		}
		if err := s.pull.index(ctx, kind); err != nil {
			return nil, err
		}
		informer, err := s.cache.GetInformer(ctx, newRecord(kind).Unstructured)
		if err != nil {
			return nil, err
		}
		listeners[informer] = s.recordHandler()
	}
	// Refused records are tried again as soon as someone is granted something.
	wake := func(any) {
		s.reads.wake(read{aspect: rights})
		s.pull.reselect()
	}
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		binding := &metav1.PartialObjectMetadata{}
		binding.SetGroupVersionKind(schema.GroupVersionKind{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: kind})
		informer, err := s.cache.GetInformer(ctx, binding)
		if err != nil {
			return nil, err
		}
		listeners[informer] = toolscache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, object any) { wake(object) }}
	}
	return listeners, nil
}

func (s *synchronizer) recordHandler() toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { s.changed(asRecord(object)) },
		UpdateFunc: func(oldObject, object any) {
			old, r := asRecord(oldObject), asRecord(object)
			if old.GetUID() != r.GetUID() {
				s.forget(old)
			}
			if old.GetUID() != r.GetUID() || old.GetGeneration() != r.GetGeneration() {
				s.changed(old)
				s.changed(r)
			} else if old.GetResourceVersion() != r.GetResourceVersion() {
				s.reads.wake(read{statusOf, r.key()})
			}
		},
		DeleteFunc: func(object any) {
			r := asRecord(object)
			s.forget(r)
			s.changed(r)
			s.pull.recordDeleted(r)
		},
	}
}

func asRecord(object any) record {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	return record{object.(*unstructured.Unstructured)}
}

// changed wakes a record that came, went or has a new spec, and all that read it.
func (s *synchronizer) changed(r record) {
	k := r.key()
	s.retries.Forget(k)
	s.enqueue(k, 0)
	s.reads.wake(read{specOf, k})
	for name := range s.models[k.kind].links {
		s.reads.wake(read{name, key{k.kind, k.namespace, r.text(name)}})
	}
	s.pull.recordChanged(r)
}
