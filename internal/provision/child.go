package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

// passTimeout leaves room to fetch a large image.
const passTimeout = 30 * time.Minute

// childController runs the driver of one kind.
type childController struct {
	*store
	kind     string
	driver   driver.Driver
	memories sync.Map // types.NamespacedName to *memory
}

type memory struct {
	driver.Memory
	uid types.UID
	// status is what was last written, which the cache may not have yet.
	status status
	due    time.Time
}

func (c *childController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	child, err := get(ctx, c.cache, c.kind, request.Namespace, request.Name)
	if err != nil {
		c.memories.Delete(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	remembered, _ := c.memories.Load(request.NamespacedName)
	mem, _ := remembered.(*memory)
	if mem == nil || mem.uid != child.GetUID() {
		mem = &memory{uid: child.GetUID(), status: statusOf(child)}
		c.memories.Store(request.NamespacedName, mem)
	}
	spec, err := specOf[api.Child](child)
	whole := map[string]bool{
		api.KindNetwork: spec.Network != nil, api.KindVolume: spec.Volume != nil, api.KindFirewall: spec.Firewall != nil,
		api.KindVM: spec.VM != nil && len(spec.VM.Links) > 0, api.KindContainer: spec.Container != nil,
	}[c.kind]
	if owner := metav1.GetControllerOf(child); err != nil || !whole || !deleting(child) && (owner == nil || owner.Kind != api.KindDeployment) {
		if deleting(child) {
			return retry(reconcile.Result{}, c.setFinalizer(ctx, child, finalizer, false))
		}
		return reconcile.Result{}, c.saveStatus(ctx, child, statusOf(child), mem.status.with(child.GetGeneration(), stalled("only a MultiTierDeployment's controller can write a "+c.kind)))
	}

	next := mem.status
	job := &driver.Job{
		Child: &spec, Pool: c.pool, Cluster: namespaced{c.store, request.Namespace}, Memory: &mem.Memory,
		Changed: next.Applied != child.GetGeneration(), Working: next.WorkingSince != nil, Proven: next.Proven,
		DeleteData: says(child, api.AnnotationDeleteData),
	}
	pass, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	hostGeneration := c.hostGeneration(ctx, request.Namespace, spec.Parent.Host)
	began := time.Now()
	var report driver.Report
	if deleting(child) {
		if report = c.remove(pass, child, job, next.Touched); report.Reason == "" {
			return retry(reconcile.Result{}, c.setFinalizer(ctx, child, finalizer, false))
		}
	} else if report = c.blocked(pass, child, job, next.readyAt(child.GetGeneration())); report.Reason == "" {
		if left := time.Until(mem.due); left > 0 && next.readyAt(child.GetGeneration()) {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		if err := c.connect(pass, job); err != nil {
			report = explain(err)
		} else if err := c.touch(ctx, child, mem); err != nil {
			return reconcile.Result{}, err
		} else {
			next = mem.status
			report = c.ensure(pass, child, job, &next)
		}
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	next = next.with(child.GetGeneration(), report)
	next.HostGeneration = hostGeneration
	if err := c.saveStatus(ctx, child, mem.status, next); err != nil {
		return reconcile.Result{}, err
	}
	again := cmp.Or(report.Again, driftInterval)
	if report.Again == 0 && job.Working && !job.Changed {
		// Looking for drift must not take a slow parent's processor from its work.
		again = min(max(again, 30*time.Since(began)), maxDriftInterval)
	}
	mem.status, mem.due = next, time.Now().Add(again)
	return reconcile.Result{RequeueAfter: again}, nil
}

// blocked reports on the first thing that a child waits for. One that is ready waits only for its parent.
func (c *childController) blocked(ctx context.Context, child *object, job *driver.Job, ready bool) driver.Report {
	refs := job.Needs
	if !job.Proven {
		refs = slices.Concat(refs, job.After)
	}
	readers := []client.Reader{c.cache}
	if job.Changed {
		// What it needs was written just before it, so the cache may show an older spec as ready.
		readers = append(readers, c.live)
	}
	for _, reader := range readers {
		for _, ref := range refs {
			if ready && ref.Kind != api.KindVM {
				continue
			}
			need, err := get(ctx, reader, ref.Kind, child.GetNamespace(), ref.Name)
			if err != nil {
				return explain(err)
			}
			state := statusOf(need)
			if state.readyAt(need.GetGeneration()) || ready && state.condition().Reason == driver.Ready {
				continue
			}
			report := driver.Report{Reason: driver.Waiting, Message: "waiting for " + title(need), Again: retryInterval}
			if cause := state.condition(); cause.Reason == driver.Unreachable {
				report.Reason, report.Message = cause.Reason, cause.Message
			}
			return report
		}
	}
	return driver.Report{}
}

func (c *childController) connect(ctx context.Context, job *driver.Job) (err error) {
	if job.Host, err = job.Cluster.Host(ctx, job.Parent.Host); err != nil {
		return err
	}
	job.Machine, err = c.pool.Machine(ctx, job.Host, job.Deployment, job.Parent.VMs)
	return err
}

// touch records, before the first work on a parent, that there may be something to remove there.
func (c *childController) touch(ctx context.Context, child *object, mem *memory) error {
	if mem.status.Touched {
		return nil
	}
	next := mem.status.with(child.GetGeneration(), driver.Report{Reason: driver.Starting, Message: "being made"})
	next.Touched = true
	if err := c.saveStatus(ctx, child, mem.status, next); err != nil {
		return err
	}
	mem.status = next
	return nil
}

func (c *childController) ensure(ctx context.Context, child *object, job *driver.Job, next *status) driver.Report {
	report, err := c.driver.Ensure(ctx, job)
	if err != nil {
		if remote, ok := job.Machine.(*shell.Remote); ok && remote.Closed() {
			err = &shell.UnreachableError{Machine: job.Parent.Machine(), Cause: err}
		}
		if report = explain(err); report.Reason == driver.Unreachable {
			return report
		}
	} else {
		next.Applied, next.Facts = child.GetGeneration(), report.Facts
	}
	if report.Reason != driver.Ready {
		next.WorkingSince = nil
	} else if next.WorkingSince == nil {
		next.WorkingSince, next.Proven = new(metav1.Now()), true
	}
	return report
}

// title is a child as the deployment's author knows it.
func title(child *object) string {
	spec, _ := specOf[api.Child](child)
	return titleOf(child.GetKind(), &spec)
}

func titleOf(kind string, spec *api.Child) string {
	name := strings.ToLower(kind) + " " + spec.Name
	switch {
	case kind == api.KindFirewall:
		name = "firewall"
	case kind == api.KindVM:
		name = "vm " + spec.Name
	case spec.Container != nil:
		name += fmt.Sprintf(" (%s/%d)", spec.Container.Revision, spec.Container.Replica)
	}
	return name + " on " + spec.Parent.Machine()
}
