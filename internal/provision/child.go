package provision

import (
	"cmp"
	"context"
	"errors"
	"slices"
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

const (
	// passTimeout leaves room to fetch a large image.
	passTimeout = 30 * time.Minute
	// serviceTimeout is how long a parent's runtime or libvirt may take to follow its sshd.
	serviceTimeout = 5 * time.Minute
)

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
	// pendingSince is when the parent began to put the work off.
	pendingSince time.Time
}

func (c *childController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	child, err := get(ctx, c.cache, c.kind, request.Namespace, request.Name)
	if err != nil {
		c.memories.Delete(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	mem := c.memoryOf(child)
	spec, valid := c.read(child)
	if !valid && deleting(child) {
		return retry(reconcile.Result{}, c.setFinalizer(ctx, child, finalizer, false))
	} else if !valid {
		refused := mem.status.with(child.GetGeneration(), stalled("only a MultiTierDeployment's controller can write a "+c.kind))
		return reconcile.Result{}, c.saveStatus(ctx, child, statusOf(child), refused)
	}

	job := c.newJob(child, spec, mem)
	pass, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	began, next := time.Now(), mem.status
	hostGeneration := c.hostGeneration(ctx, request.Namespace, spec.Parent.Host)
	ready := next.readyAt(child.GetGeneration())
	var report driver.Report
	if deleting(child) {
		if report = c.remove(pass, child, job, next.Touched); report.Reason == "" {
			return retry(reconcile.Result{}, c.setFinalizer(ctx, child, finalizer, false))
		}
	} else if report = c.blocked(pass, child, job, ready); report.Reason == "" {
		// A change in what it needs is no reason to look early at something that is well on its way.
		starting := !job.Changed && next.condition().Reason == driver.Starting
		if left := time.Until(mem.due); (ready || starting) && left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		if err := c.connect(pass, job); err != nil {
			report = explain(err)
		} else if err := c.touch(ctx, child, mem); err != nil {
			return reconcile.Result{}, err
		} else {
			report, next = c.ensure(pass, child, job, mem)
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
	again := nextLook(job, report, time.Since(began))
	mem.status, mem.due = next, time.Now().Add(again)
	return reconcile.Result{RequeueAfter: again}, nil
}

func (c *childController) memoryOf(child *object) *memory {
	key := client.ObjectKeyFromObject(child)
	if known, found := c.memories.Load(key); found && known.(*memory).uid == child.GetUID() {
		return known.(*memory)
	}
	mem := &memory{uid: child.GetUID(), status: statusOf(child)}
	c.memories.Store(key, mem)
	return mem
}

// read also reports whether the child is one that a deployment's controller wrote.
func (c *childController) read(child *object) (*api.Child, bool) {
	spec, err := specOf[api.Child](child)
	owner := metav1.GetControllerOf(child)
	owned := owner != nil && owner.Kind == api.KindDeployment
	return &spec, err == nil && spec.Describes(c.kind) && (owned || deleting(child))
}

func (c *childController) newJob(child *object, spec *api.Child, mem *memory) *driver.Job {
	return &driver.Job{
		Child:      spec,
		Pool:       c.pool,
		Cluster:    namespaced{c.store, child.GetNamespace()},
		Memory:     &mem.Memory,
		Changed:    mem.status.Applied != child.GetGeneration(),
		Working:    mem.status.WorkingSince != nil,
		Proven:     mem.status.Proven,
		DeleteData: says(child, api.AnnotationDeleteData),
	}
}

func nextLook(job *driver.Job, report driver.Report, took time.Duration) time.Duration {
	if report.Again == 0 && job.Working && !job.Changed {
		// Looking for drift must not take a slow parent's processor from its work.
		return min(max(driftInterval, 30*took), maxDriftInterval)
	}
	return cmp.Or(report.Again, driftInterval)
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
			// Once made, it need not wait for each update of a firewall that follows every other container.
			if state.readyAt(need.GetGeneration()) || !job.Changed && state.condition().Reason == driver.Ready {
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

// ensure runs the driver, and returns its report and what that makes of the status.
func (c *childController) ensure(ctx context.Context, child *object, job *driver.Job, mem *memory) (driver.Report, status) {
	next := mem.status
	report, err := c.driver.Ensure(ctx, job)
	if err == nil {
		next.Applied, next.Facts = child.GetGeneration(), report.Facts
	} else if remote, ok := job.Machine.(*shell.Remote); ok && remote.Closed() {
		report = explain(&shell.UnreachableError{Machine: job.Parent.Machine(), Cause: err})
	} else {
		report = explain(err)
	}

	switch {
	case !errors.As(err, new(*shell.PendingError)):
		mem.pendingSince = time.Time{}
	case mem.pendingSince.IsZero():
		mem.pendingSince = time.Now()
	case time.Since(mem.pendingSince) > shell.Stretch(serviceTimeout, c.pool.Slow(ctx, job.Host.Namespace, job.Deployment, job.Parent.VMs)):
		report.Reason = driver.Failing
	}

	switch {
	case report.Reason == driver.Unreachable: // that says nothing of the child
	case report.Reason != driver.Ready:
		next.WorkingSince = nil
	case next.WorkingSince == nil:
		next.WorkingSince, next.Proven = new(metav1.Now()), true
	}
	return report, next
}
