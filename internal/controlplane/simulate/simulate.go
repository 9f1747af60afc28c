// Package simulate stands in for what lies outside a control plane: a node,
// storage and load balancers. It reports success and runs nothing.
package simulate

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

type simulator struct {
	client              kubernetes.Interface
	pods, loadBalancers addresses
}

// Controllers returns loops to run, each with a number of workers, once the informers have started.
func Controllers(client kubernetes.Interface, factory informers.SharedInformerFactory) ([]func(context.Context, int), error) {
	s := &simulator{
		client:        client,
		pods:          addresses{prefix: netip.MustParsePrefix("10.128.0.0/9")},
		loadBalancers: addresses{prefix: netip.MustParsePrefix("198.18.0.0/15")}, // reserved for tests
	}
	core := factory.Core().V1()
	var errs []error
	loops := []func(context.Context, int){
		loop(core.Pods().Informer(), s.syncPod, &errs),
		loop(core.PersistentVolumeClaims().Informer(), s.syncClaim, &errs),
		loop(core.PersistentVolumes().Informer(), s.syncVolume, &errs),
		loop(core.Services().Informer(), s.syncService, &errs),
		loop(factory.Networking().V1().Ingresses().Informer(), s.syncIngress, &errs),
	}
	return loops, errors.Join(errs...)
}

// loop calls sync, which must not change its argument, for each new or changed
// object, and again after an error.
func loop[T any](informer cache.SharedIndexInformer, sync func(context.Context, T) error, errs *[]error) func(context.Context, int) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }})
	*errs = append(*errs, err)

	syncKey := func(ctx context.Context, key string) {
		defer queue.Done(key)
		object, exists, err := informer.GetStore().GetByKey(key)
		if exists {
			err = sync(ctx, object.(T))
		}
		// After a conflict, the newer object is on its way.
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			queue.Forget(key)
			return
		}
		utilruntime.HandleErrorWithContext(ctx, err, "Simulation failed", "object", key)
		queue.AddRateLimited(key)
	}
	return func(ctx context.Context, workers int) {
		context.AfterFunc(ctx, queue.ShutDown)
		for range workers {
			go func() {
				for key, ended := queue.Get(); !ended; key, ended = queue.Get() {
					syncKey(ctx, key)
				}
			}()
		}
	}
}

// addresses hands out those of an IPv4 prefix in turn, and starts again at its end.
type addresses struct {
	prefix netip.Prefix
	used   atomic.Uint32
}

func (a *addresses) next() string {
	address := a.prefix.Addr().As4()
	offset := a.used.Add(1) % (1 << (32 - a.prefix.Bits()))
	binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])+offset)
	return netip.AddrFrom4(address).String()
}
