// Package provision holds the controllers that turn provisioning records into
// networks, volumes, VMs and containers.
package provision

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/provision/containers"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/networks"
	"davit.dev/davit/internal/provision/vms"
	"davit.dev/davit/internal/provision/volumes"
)

// workers is high because they mostly wait: on a lost host, a booting guest, a stopping container.
const workers = 128

// The indexes of children.
const (
	byNeed       = "need"
	byDeployment = "deployment"
	byHost       = "host"
)

// childKinds come after the kinds that they may need on the same parent.
func childKinds() []string {
	return []string{api.KindVolume, api.KindNetwork, api.KindFirewall, api.KindVM, api.KindContainer}
}

// Setup adds the controllers to a manager. With allowLocal, a Host may be this machine.
func Setup(ctx context.Context, mgr manager.Manager, server *cluster.Client, allowLocal bool) error {
	s := &store{
		cache: mgr.GetCache(), live: mgr.GetAPIReader(), client: mgr.GetClient(),
		pool: &hosts.Pool{Cluster: server, AllowLocal: allowLocal},
	}
	context.AfterFunc(ctx, s.pool.Close)
	edited := builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	control := func(kind string) *builder.Builder {
		return builder.ControllerManagedBy(mgr).Named("provision-"+kind).For(newObject(kind), edited).
			WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	}
	drivers := map[string]driver.Driver{
		api.KindVolume: volumes.Driver{}, api.KindNetwork: networks.Segments{}, api.KindFirewall: networks.Firewalls{},
		api.KindVM: vms.Driver{}, api.KindContainer: containers.Driver{},
	}

	var errs []error
	deployments := control(api.KindDeployment)
	for _, kind := range childKinds() {
		for name, values := range map[string]client.IndexerFunc{
			byNeed:       needKeys,
			byDeployment: func(o client.Object) []string { return []string{field(o, "spec", "deployment")} },
			byHost:       func(o client.Object) []string { return []string{field(o, "spec", "parent", "host")} },
		} {
			errs = append(errs, mgr.GetFieldIndexer().IndexField(ctx, newObject(kind), name, values))
		}
		children := control(kind).Watches(newObject(api.KindHost), s.wake(kind, byHost, client.Object.GetName))
		for _, other := range childKinds() {
			children.Watches(newObject(other), s.wake(kind, byNeed, func(o client.Object) string { return other + "/" + o.GetName() }))
		}
		errs = append(errs, children.Complete(&childController{store: s, kind: kind, driver: drivers[kind]}))
		deployments.Watches(newObject(kind), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: o.GetNamespace(), Name: field(o, "spec", "deployment")}}}
		}))
	}
	for _, kind := range []string{api.KindHost, api.KindPolicy, api.KindNetworkPolicy, api.KindDeployment} {
		deployments.Watches(newObject(kind), s.wakeAll(api.KindDeployment), edited)
	}
	snapshots := control(api.KindSnapshot).Watches(newObject(api.KindDeployment), s.wakeAll(api.KindSnapshot), edited)
	policies := control(api.KindPolicy).Watches(newObject(api.KindPolicy), s.wakeAll(api.KindPolicy), edited)
	rules := control(api.KindNetworkPolicy).Watches(newObject(api.KindDeployment), s.wakeAll(api.KindNetworkPolicy))
	return errors.Join(append(errs,
		deployments.Complete(&deploymentController{store: s}),
		control(api.KindHost).Complete(&hostController{s}),
		snapshots.Complete(&snapshotController{s}),
		policies.Complete(reconcile.Func(s.reconcilePolicy)),
		rules.Complete(reconcile.Func(s.reconcileNetworkPolicy)),
	)...)
}

func (s *store) wakeAll(kind string) handler.EventHandler { return s.wake(kind, "", nil) }

// wake queues the objects of a kind in the namespace of the one that changed: all, or those under a key of an index.
func (s *store) wake(kind, index string, key func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		var options []client.ListOption
		if index != "" {
			options = append(options, client.MatchingFields{index: key(changed)})
		}
		objects, _ := s.list(ctx, kind, changed.GetNamespace(), options...) // each is looked at again in any case
		requests := make([]reconcile.Request, len(objects))
		for i := range objects {
			requests[i].NamespacedName = client.ObjectKeyFromObject(&objects[i])
		}
		return requests
	})
}

func needKeys(object client.Object) []string {
	spec, _ := specOf[struct{ Needs, After []api.Ref }](object)
	var keys []string
	for _, ref := range append(spec.Needs, spec.After...) {
		keys = append(keys, ref.Kind+"/"+ref.Name)
	}
	return keys
}
