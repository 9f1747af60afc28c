package server

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/controller-manager/pkg/informerfactory"

	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/controlplane/simulate"
)

const workers = 4

// manager is what kube-controller-manager is to its controllers. That program
// would link all the others too, and limit each to 20 requests a second.
type manager struct {
	simulated bool
	config    *rest.Config
	client    kubernetes.Interface
	metadata  metadata.Interface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	informers informers.SharedInformerFactory
	// anyKind has full objects of the built-in kinds, and metadata of the rest.
	anyKind informerfactory.InformerFactory
	started chan struct{} // closed once the informers have been started
	loops   []func(context.Context)
}

func (m *manager) add(run func(context.Context, int)) {
	m.loops = append(m.loops, func(ctx context.Context) { run(ctx, workers) })
}

// startControllers returns once the controllers have seen the current state.
func startControllers(ctx context.Context, config *rest.Config, spec controlplane.Spec) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	shared := informers.NewSharedInformerFactory(client, 0)
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	m := &manager{
		simulated: !spec.Durable, config: config, client: client, metadata: metadataClient, informers: shared,
		mapper:  restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
		anyKind: informerfactory.NewInformerFactory(shared, metadatainformer.NewSharedInformerFactory(metadataClient, 12*time.Hour)),
		started: make(chan struct{}),
	}
	for _, addSome := range []func(context.Context, *manager) error{
		addWorkloads, addDisruption, addEndpoints, addVolumes, addAccounts, addQuota, addCollectors, addScheduler,
	} {
		if err := addSome(ctx, m); err != nil {
			return fmt.Errorf("controllers: %w", err)
		}
	}
	if m.simulated {
		loops, err := simulate.Controllers(client, shared)
		if err != nil {
			return err
		}
		for _, run := range loops {
			m.add(run)
		}
	}
	m.anyKind.Start(ctx.Done())
	close(m.started)
	shared.WaitForCacheSync(ctx.Done())
	for _, run := range m.loops {
		go run(ctx)
	}
	return nil
}
