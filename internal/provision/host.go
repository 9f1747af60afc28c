package provision

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

// hostController tries each Host. It holds on to the Host and its key for as long
// as something on it may have to be removed.
type hostController struct{ *store }

func (c *hostController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	host, err := get(ctx, c.cache, api.KindHost, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := c.setFinalizer(ctx, host, finalizer, true); err != nil {
		return retry(reconcile.Result{}, err)
	}
	before, err := c.acknowledge(ctx, host, "connecting")
	if err != nil {
		return reconcile.Result{}, err
	}
	next, secret := before, field(host, "spec", "ssh", "key_secret")
	if old := before.Facts["key_secret"]; old != secret {
		if err := c.holdSecret(ctx, host, old, false); err != nil {
			return retry(reconcile.Result{}, err)
		}
	}
	next.Facts = map[string]string{"key_secret": secret}

	var report driver.Report
	if deleting(host) {
		children, err := c.children(ctx, host.GetNamespace(), byHost, host.GetName())
		if err == nil && len(children) == 0 {
			if err = c.holdSecret(ctx, host, secret, false); err == nil {
				return retry(reconcile.Result{}, c.setFinalizer(ctx, host, finalizer, false))
			}
		}
		if err != nil {
			return retry(reconcile.Result{}, err)
		}
		report = driver.Report{Reason: driver.Waiting, Message: "it goes after the deployment " + field(&children[0], "spec", "deployment"), Again: soon}
	} else if err := c.holdSecret(ctx, host, secret, true); err != nil {
		return retry(reconcile.Result{}, err)
	} else if report, err = c.try(ctx, host); err != nil {
		report = explain(err)
	}
	return retry(reconcile.Result{RequeueAfter: report.Again}, c.saveStatus(ctx, host, before, next.with(host.GetGeneration(), report)))
}

func (c *hostController) holdSecret(ctx context.Context, host *object, name string, hold bool) error {
	if name == "" {
		return nil
	}
	secret := &corev1.Secret{}
	if err := c.live.Get(ctx, types.NamespacedName{Namespace: host.GetNamespace(), Name: name}, secret); err != nil {
		return client.IgnoreNotFound(err)
	}
	return c.setFinalizer(ctx, secret, api.Group+"/host-"+topology.Owner("", host.GetName()), hold)
}

func (c *hostController) try(ctx context.Context, o *object) (driver.Report, error) {
	host, err := namespaced{c.store, o.GetNamespace()}.Host(ctx, o.GetName())
	if err != nil {
		return driver.Report{}, err
	}
	machine, err := c.pool.Machine(ctx, host, "", nil)
	if err != nil {
		return driver.Report{}, err
	}
	var system strings.Builder
	if err := shell.Feed(ctx, machine, "uname -srm", nil, &system); err != nil {
		return driver.Report{}, fmt.Errorf("cannot run a command as root on %s: %w", host.Name, err)
	}
	return driver.Report{Reason: driver.Ready, Message: strings.TrimSpace(system.String()), Again: driftInterval}, nil
}
