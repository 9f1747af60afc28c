package provision

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
)

const finalizer = api.Group + "/cleanup"

type object = unstructured.Unstructured

// store is what all the controllers share.
type store struct {
	cache, live client.Reader
	client      client.Client
	pool        *hosts.Pool
}

func newObject(kind string) *object {
	return &object{Object: map[string]any{"apiVersion": api.APIVersion, "kind": kind}}
}

func get(ctx context.Context, from client.Reader, kind, namespace, name string) (*object, error) {
	found := newObject(kind)
	return found, from.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, found)
}

// list returns the cache's own objects, which must not be changed.
func (s *store) list(ctx context.Context, kind, namespace string, options ...client.ListOption) ([]object, error) {
	list := &unstructured.UnstructuredList{Object: newObject(kind + "List").Object}
	err := s.cache.List(ctx, list, append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// children lists those of every kind under a key of an index.
func (s *store) children(ctx context.Context, namespace, index, key string) ([]object, error) {
	var all []object
	for _, kind := range childKinds() {
		some, err := s.list(ctx, kind, namespace, client.MatchingFields{index: key})
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// hostGeneration is 0 where there is no such Host.
func (s *store) hostGeneration(ctx context.Context, namespace, name string) int64 {
	host, _ := get(ctx, s.cache, api.KindHost, namespace, name)
	return host.GetGeneration()
}

func field(o client.Object, path ...string) string {
	value, _, _ := unstructured.NestedString(o.(*object).Object, path...)
	return value
}

func specOf[T any](o client.Object) (T, error) { return api.Decode[T](o.(*object).Object["spec"]) }

func deleting(o client.Object) bool { return o.GetDeletionTimestamp() != nil }

func says(o client.Object, annotation string) bool { return o.GetAnnotations()[annotation] == "true" }

// setFinalizer adds or removes a finalizer.
func (s *store) setFinalizer(ctx context.Context, o client.Object, name string, present bool) error {
	if controllerutil.ContainsFinalizer(o, name) == present || present && deleting(o) {
		return nil
	}
	before := client.MergeFromWithOptions(o.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if present {
		controllerutil.AddFinalizer(o, name)
	} else {
		controllerutil.RemoveFinalizer(o, name)
	}
	return client.IgnoreNotFound(s.client.Patch(ctx, o, before))
}

// saveStatus replaces the status, unless it is so already. Each object's status has one writer.
func (s *store) saveStatus(ctx context.Context, o *object, before, after status) error {
	old, oldErr := json.Marshal(before)
	value, err := json.Marshal(after)
	if err := errors.Join(oldErr, err); err != nil || string(old) == string(value) {
		return err
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": o.GetUID()},
		{"op": "add", "path": "/status", "value": json.RawMessage(value)},
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(s.client.Status().Patch(ctx, o, client.RawPatch(types.JSONPatchType, patch)))
}

// acknowledge gives a new spec a status before slow work on it begins, and returns the status.
func (s *store) acknowledge(ctx context.Context, o *object, message string) (status, error) {
	before := statusOf(o)
	if before.ObservedGeneration == o.GetGeneration() {
		return before, nil
	}
	after := before.with(o.GetGeneration(), driver.Report{Reason: driver.Starting, Message: message})
	return after, s.saveStatus(ctx, o, before, after)
}

// retry turns the errors that come of a cache that lags into a quiet second try.
func retry(result reconcile.Result, err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{RequeueAfter: soon}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// namespaced implements driver.Cluster.
type namespaced struct {
	*store
	namespace string
}

func (n namespaced) Host(ctx context.Context, name string) (hosts.Host, error) {
	found, err := get(ctx, n.cache, api.KindHost, n.namespace, name)
	if err != nil {
		return hosts.Host{}, err
	}
	spec, err := specOf[api.Host](found)
	return hosts.Host{Namespace: n.namespace, Name: name, Host: spec}, err
}

func (n namespaced) Facts(ctx context.Context, ref api.Ref) (map[string]string, error) {
	found, err := get(ctx, n.cache, ref.Kind, n.namespace, ref.Name)
	return statusOf(found).Facts, err
}
