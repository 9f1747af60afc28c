// Package xos is the synchronizer of XOS's Kubernetes service. It keeps
// Kubernetes objects in line with records, imports other pods as records, and
// reports pods' changes to Kafka.
package xos

import (
	"context"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/xos/kafka"
)

const (
	workers = 16
	// settling lets changes that come together cause one pass.
	settling = 200 * time.Millisecond
	// The limits of the pause before a record that is not in sync is tried again.
	firstRetry, lastRetry = 100 * time.Millisecond, time.Minute
)

// Options configure the synchronizer.
type Options struct {
	// SystemNamespace holds the journal of pod events.
	SystemNamespace string
	// Sandbox says that no container really runs.
	Sandbox bool
	Kafka   kafka.Options
	Log     *slog.Logger
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type synchronizer struct {
	Options
	// server has the server's own rights. It touches only records and the journal, and watches pods.
	server *cluster.Client
	cache  cache.Cache
	models map[string]model
	queues map[string]queue
	// retries counts each record's passes that did not succeed.
	retries  workqueue.TypedRateLimiter[key]
	reads    *reads
	producer *kafka.Producer
	pull     *pull

	// lifetime ends with the manager, and bounds background, which outlives single passes.
	lifetime   context.Context
	background sync.WaitGroup

	mu     sync.Mutex
	states map[types.UID]*state
	actors map[string]*actor // by the records' namespace
}

// Setup adds the synchronizer's controllers to a manager.
func Setup(ctx context.Context, mgr manager.Manager, server *cluster.Client, options Options) error {
	producer, err := kafka.NewProducer(options.Kafka, options.Log)
	if err != nil {
		return err
	}
	s := &synchronizer{
		Options: options, server: server, cache: mgr.GetCache(), models: models(), queues: map[string]queue{}, producer: producer,
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstRetry, lastRetry),
		states:  map[types.UID]*state{}, actors: map[string]*actor{},
	}
	s.reads, s.pull = newReads(s.enqueue), newPull(s)
	var end context.CancelFunc
	s.lifetime, end = context.WithCancel(ctx)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer s.publishMetrics()()
		s.pull.run(ctx)
		s.shutDown(end)
		return nil
	}))
	if err != nil {
		return err
	}
	for kind := range s.models {
		s.queues[kind] = newQueue(kind)
	}
	for kind := range s.models {
		if err := s.watchRecords(ctx, kind); err != nil {
			return err
		}
		err := addController(mgr, kind, s.queues[kind], workers, func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: s.reconcile(ctx, key{kind, request.Namespace, request.Name})}, nil
		})
		if err != nil {
			return err
		}
	}
	if err := s.watchRights(ctx); err != nil {
		return err
	}
	return addController(mgr, "pull", s.pull.queue, pullWorkers, s.pull.reconcile)
}

func newQueue(name string) queue {
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: "xos-" + name})
}

// addController takes its queue ready made, since records wake those of other kinds.
func addController(mgr manager.Manager, name string, work queue, workers int, step reconcile.Func) error {
	_, err := controller.New("xos-"+name, mgr, controller.Options{
		Reconciler: step, MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return work },
	})
	return err
}

func (s *synchronizer) enqueue(k key, after time.Duration) {
	s.queues[k.kind].AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: k.namespace, Name: k.name}}, after)
}

// spawn runs a task that shutDown waits for. The task must heed s.lifetime.
func (s *synchronizer) spawn(task func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return false
	}
	s.background.Go(task)
	return true
}

func (s *synchronizer) shutDown(end context.CancelFunc) {
	s.mu.Lock()
	end()
	s.mu.Unlock()
	s.background.Wait()
	s.producer.Close()
}

func (s *synchronizer) watchRecords(ctx context.Context, kind string) error {
	for name := range s.models[kind].links {
		if err := s.index(ctx, kind, name, func(r record) string { return r.text(name) }); err != nil {
			return err
		}
	}
	if err := s.pull.index(ctx, kind); err != nil {
		return err
	}
	informer, err := s.cache.GetInformer(ctx, newRecord(kind).Unstructured)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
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
	})
	return err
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
	s.enqueue(k, 0)
	s.reads.wake(read{specOf, k})
	for name := range s.models[k.kind].links {
		s.reads.wake(read{name, key{k.kind, k.namespace, r.text(name)}})
	}
	s.pull.recordChanged(r)
}

// watchRights tries refused records again as soon as someone is granted something.
func (s *synchronizer) watchRights(ctx context.Context) error {
	wake := func(any) {
		s.reads.wake(read{aspect: rights})
		s.pull.reselect()
	}
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		binding := &metav1.PartialObjectMetadata{}
		binding.SetGroupVersionKind(schema.GroupVersionKind{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: kind})
		informer, err := s.cache.GetInformer(ctx, binding)
		if err != nil {
			return err
		}
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, object any) { wake(object) }})
		if err != nil {
			return err
		}
	}
	return nil
}

// state returns what is remembered of a record between passes.
func (s *synchronizer) state(r record) *state {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.states[r.GetUID()]
	if st == nil {
		st = newState(s, r)
		s.states[r.GetUID()] = st
	}
	return st
}

func (s *synchronizer) forget(r record) {
	s.mu.Lock()
	st := s.states[r.GetUID()]
	delete(s.states, r.GetUID())
	s.mu.Unlock()
	if st != nil {
		if running := st.running(); running != nil {
			running.cancel()
		}
	}
}
