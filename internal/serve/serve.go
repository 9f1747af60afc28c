// Package serve runs davit's controllers against one cluster.
package serve

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/provision"
	"davit.dev/davit/internal/xos"
	"davit.dev/davit/internal/xos/kafka"
)

// SystemNamespace holds the leader's lease and the server's own state.
const SystemNamespace = "davit-system"

const leaseName = "davit-serve"

// Options configure Run. The zero value suits a real cluster, and listens on no port.
type Options struct {
	// Sandbox says that the cluster is a throwaway one. It implies BuiltIn, and never provisions.
	Sandbox bool
	// BuiltIn says that this process owns the control plane, which has one user.
	BuiltIn bool
	// AllowLocalHost lets provisioning records act on the machine that runs the server.
	AllowLocalHost bool
	// HealthAddress and MetricsAddress are HOST:PORT, or empty for none.
	HealthAddress, MetricsAddress string
	Kafka                         kafka.Options
	// Logger may be nil, for no log.
	Logger *slog.Logger
	// Installed, if set, is called once the cluster accepts davit's kinds.
	Installed func()
}

// Run installs davit's kinds and runs the controllers. It returns nil once ctx
// has ended and they have stopped.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	options.BuiltIn = options.BuiltIn || options.Sandbox
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	ctrllog.SetLogger(logr.FromSlogHandler(options.Logger.Handler()))
	err := run(ctx, restConfig, options)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func run(ctx context.Context, restConfig *rest.Config, options Options) error {
	server, err := cluster.ForConfig(ctx, restConfig)
	if err != nil {
		return err
	}
	if err := install(ctx, server, options); err != nil {
		return err
	}
	if options.Installed != nil {
		options.Installed()
	}
	if options.BuiltIn {
		return runUnlessLed(ctx, server, options)
	}
	return runControllers(ctx, server, options)
}

func runControllers(ctx context.Context, server *cluster.Client, options Options) error {
	mgr, err := newManager(server, options)
	if err != nil {
		return err
	}
	err = xos.Setup(ctx, mgr, server, xos.Options{
		SystemNamespace: SystemNamespace, Sandbox: options.Sandbox, Kafka: options.Kafka, Log: options.Logger,
	})
	if err != nil {
		return fmt.Errorf("set up the XOS controllers: %w", err)
	}
	if !options.Sandbox {
		if err := provision.Setup(ctx, mgr, server, options.AllowLocalHost); err != nil {
			return fmt.Errorf("set up the provisioning controllers: %w", err)
		}
	}
	err = mgr.Add(manager.RunnableFunc(func(context.Context) error {
		options.Logger.Info("leading")
		return nil
	}))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(server *cluster.Client, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return nil, err
	}
	if options.MetricsAddress == "" {
		options.MetricsAddress = "0"
	}
	mgr, err := manager.New(server.Config, manager.Options{
		Scheme: scheme,
		// Its errors always show. The start and end of each controller are for debugging.
		Logger: logr.FromSlogHandler(options.Logger.Handler()).V(1),
		// A cached read would load every Secret of the cluster.
		Client:                        client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		Controller:                    config.Controller{SkipNameValidation: new(true)},
		Metrics:                       metrics.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthAddress,
		LeaderElection:                !options.BuiltIn,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       SystemNamespace,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(20 * time.Second),
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("cluster", func(request *http.Request) error {
		return server.Typed.Discovery().RESTClient().Get().AbsPath("/version").Timeout(5 * time.Second).Do(request.Context()).Error()
	})
}
