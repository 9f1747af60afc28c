package serve

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/provision"
)

func init() {
	register(controllerSet{name: "provisioning", provisions: true, setup: setUpProvisioning})
}

func setUpProvisioning(ctx context.Context, mgr manager.Manager, server *cluster.Client, options Options) error {
	return provision.Setup(ctx, mgr, server.Typed, options.AllowLocalHost)
}
