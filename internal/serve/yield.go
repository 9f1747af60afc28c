package serve

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"davit.dev/davit/internal/cluster"
)

const leasePoll = time.Second

// runUnlessLed runs a built-in control plane's own controllers. They take no
// lease, so that a restart waits for none, and stand aside while a server that
// was pointed at this control plane holds it.
func runUnlessLed(ctx context.Context, server *cluster.Client, options Options) error {
	until := func(ctx context.Context, led bool) error {
		return wait.PollUntilContextCancel(ctx, leasePoll, true, func(ctx context.Context) (bool, error) {
			held, err := leaseHeld(ctx, server)
			return err == nil && held == led, nil
		})
	}
	for until(ctx, false) == nil {
		term, end := context.WithCancel(ctx)
		led := make(chan error, 1)
		go func() {
			defer end()
			led <- until(term, true)
		}()
		err := runControllers(term, server, options)
		end()
		if <-led != nil {
			return errors.Join(err, ctx.Err())
		}
		options.Logger.Info("another server leads, so the built-in controllers stand aside")
	}
	return ctx.Err()
}

func leaseHeld(ctx context.Context, server *cluster.Client) (bool, error) {
	lease, err := server.Typed.CoordinationV1().Leases(SystemNamespace).Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	spec := lease.Spec
	// The built-in control plane listens on loopback, so the holder has this machine's clock.
	return spec.HolderIdentity != nil && *spec.HolderIdentity != "" && spec.RenewTime != nil && spec.LeaseDurationSeconds != nil &&
		time.Since(spec.RenewTime.Time) < time.Duration(*spec.LeaseDurationSeconds)*time.Second, nil
}
