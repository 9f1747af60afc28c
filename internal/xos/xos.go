// Package xos is the synchronizer of XOS's Kubernetes service. It keeps
// Kubernetes objects in line with records, imports other pods as records, and
// reports pods' changes to Kafka.
package xos

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/xos/kafka"
	"davit.dev/davit/internal/xos/podevents"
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
	sealer   podevents.Sealer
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
	sealer, err := podevents.LoadSealer(ctx, server.Typed.CoreV1().Secrets(options.SystemNamespace))
	if err != nil {
		return err
	}
	s := &synchronizer{
		Options: options, server: server, cache: mgr.GetCache(), producer: producer, sealer: sealer,
		models: models(), queues: map[string]queue{},
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstRetry, lastRetry),
		states:  map[types.UID]*state{}, actors: map[string]*actor{},
	}
	s.reads, s.pull = newReads(s.enqueue), newPull(s)
	listeners, err := s.listeners(ctx)
	if err != nil {
		return err
	}
	var end context.CancelFunc
	s.lifetime, end = context.WithCancel(ctx)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer s.shutDown(end)
		// Only the leader listens: nothing would empty a standby's queues.
		for informer, handler := range listeners {
			if _, err := informer.AddEventHandler(handler); err != nil {
				return err
			}
		}
		defer s.publishMetrics()()
		s.spawn(func() { s.producer.Check(s.lifetime) })
		s.pull.run(ctx)
		return nil
	}))
	if err != nil {
		return err
	}
	for kind := range s.models {
		s.queues[kind] = newQueue(kind)
		step := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: s.reconcile(ctx, key{kind, request.Namespace, request.Name})}, nil
		}
		if err := addController(mgr, kind, s.queues[kind], workers, step); err != nil {
			return err
		}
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
