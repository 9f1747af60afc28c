package server

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/controlplane/simulate"
	"davit.dev/davit/internal/headroom"
	"davit.dev/davit/internal/serve"
)

const startLimit = 5 * time.Minute

// start returns once the control plane is ready and its kubeconfig is written.
// Its parts run on, and call end if they fail.
func start(ctx context.Context, spec controlplane.Spec, end func(error)) error {
	// Starting builds a large heap that stays, so collecting it often is wasted work.
	headroom.Resume()
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	defer time.AfterFunc(startLimit, func() { end(fmt.Errorf("it was not ready after %s", startLimit)) }).Stop()

	if err := ensureKeys(spec.Durable); err != nil {
		return err
	}
	if err := startEtcd(spec.Durable, end); err != nil {
		return fmt.Errorf("etcd: %w", err)
	}
	listener, err := listen()
	if err != nil {
		return err
	}
	config, err := startAPIServer(ctx, spec, listener, end)
	if err != nil {
		return fmt.Errorf("kube-apiserver: %w", err)
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}

	var steps errgroup.Group
	if !spec.Durable {
		steps.Go(func() error { return createDefaultPolicy(ctx, client) })
	}
	if err := awaitAPIServer(ctx, client); err != nil {
		return err
	}
	steps.Go(func() error { return startControllers(ctx, config, spec) })
	if !spec.Durable {
		steps.Go(func() error { return simulate.CreateNode(ctx, client, gitVersion(spec.KubeVersion)) })
	}
	if spec.OwnKinds && !spec.Durable {
		steps.Go(func() error { return startOwnControllers(ctx, listener.Addr().String(), end) })
	}
	if err := steps.Wait(); err != nil {
		return err
	}
	klog.Info("The control plane is ready")
	return writeKubeconfig(listener.Addr().String(), spec.Durable)
}

func awaitAPIServer(ctx context.Context, client kubernetes.Interface) error {
	return await(ctx, func() bool {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil
	})
}

func await(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return done(), nil })
}

// startOwnControllers runs what `davit serve` runs, and returns once davit's kinds are served.
func startOwnControllers(ctx context.Context, address string, end func(error)) error {
	config := &rest.Config{
		Host:            "https://" + address,
		TLSClientConfig: rest.TLSClientConfig{CAFile: caFile, CertFile: adminFile, KeyFile: adminFile},
		QPS:             -1,
	}
	installed := make(chan struct{})
	go func() {
		err := serve.Run(ctx, config, serve.Options{Sandbox: true, Installed: func() { close(installed) }})
		end(fmt.Errorf("davit's controllers ended: %w", err))
	}()
	<-installed
	return nil
}
