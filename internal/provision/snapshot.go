package provision

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/provision/volumes"
	"davit.dev/davit/internal/topology"
)

// snapshotController takes or verifies a snapshot once, and then watches its age.
type snapshotController struct{ *store }

func (c *snapshotController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// A stale status would have the volume frozen for nothing.
	snapshot, err := get(ctx, c.live, api.KindSnapshot, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	spec, err := specOf[api.Snapshot](snapshot)
	if err != nil {
		return reconcile.Result{}, err
	}
	before, err := c.acknowledge(ctx, snapshot, "reading the volume")
	if err != nil {
		return reconcile.Result{}, err
	}
	next := before
	var report driver.Report
	if lines := topology.Errors(topology.CheckSnapshot(spec)); len(lines) > 0 && !deleting(snapshot) {
		report = stalled(lines...)
	} else if report, err = c.advance(ctx, snapshot, spec, &next); err != nil {
		report = explain(err)
	} else if deleting(snapshot) {
		return retry(reconcile.Result{}, c.setFinalizer(ctx, snapshot, finalizer, false))
	}
	if err := c.setFinalizer(ctx, snapshot, finalizer, deleting(snapshot) || says(snapshot, api.AnnotationDeleteData)); err != nil {
		return retry(reconcile.Result{}, err)
	}
	return retry(reconcile.Result{RequeueAfter: report.Again}, c.saveStatus(ctx, snapshot, before, next.with(snapshot.GetGeneration(), report)))
}

func (c *snapshotController) advance(ctx context.Context, snapshot *object, spec api.Snapshot, next *status) (driver.Report, error) {
	if deleting(snapshot) {
		if next.Checksum == "" || next.Expired || !says(snapshot, api.AnnotationDeleteData) {
			return driver.Report{}, nil
		}
		return driver.Report{}, client.IgnoreNotFound(c.discard(ctx, snapshot, next))
	}
	if next.Checksum != "" && spec.Checksum == "" && next.Facts["volume"] != spec.VolumeName {
		return stalled("it is a snapshot of " + next.Facts["volume"] + "; make a new VolumeSnapshot for " + spec.VolumeName), nil
	}
	if next.Checksum == "" || spec.Checksum != "" && next.Applied != snapshot.GetGeneration() {
		if report, err := c.obtain(ctx, snapshot, spec, next); err != nil || report.Reason != "" {
			return report, err
		}
	}
	report := driver.Report{Reason: driver.Ready, Message: "taken at " + next.CreatedAt, Again: time.Minute}
	if !next.Expired {
		if old, err := c.expired(ctx, snapshot, spec, next); err != nil || !old {
			return report, err
		}
		if err := c.discard(ctx, snapshot, next); err != nil {
			return report, err
		}
		next.Expired, next.Facts = true, map[string]string{"volume": spec.VolumeName}
	}
	// The object stays, or the next apply would take a new snapshot under the old name.
	return driver.Report{Reason: driver.Ready, Message: report.Message + ", and removed after its retention_days"}, nil
}

func (c *snapshotController) shelf(ctx context.Context, snapshot *object, hostName string) (volumes.Shelf, error) {
	machine, err := c.machine(ctx, snapshot.GetNamespace(), &api.Child{Parent: api.Route{Host: hostName}})
	return volumes.Shelf{Machine: machine, Host: hostName, Namespace: snapshot.GetNamespace(), UID: string(snapshot.GetUID())}, err
}

// machine connects to a child's parent.
func (c *snapshotController) machine(ctx context.Context, namespace string, child *api.Child) (shell.Machine, error) {
	host, err := namespaced{c.store, namespace}.Host(ctx, child.Parent.Host)
	if err != nil {
		return nil, err
	}
	return c.pool.Machine(ctx, host, child.Deployment, child.Parent.VMs)
}

// expired reports whether a snapshot is past its time, not in use, and not its volume's last.
func (c *snapshotController) expired(ctx context.Context, snapshot *object, spec api.Snapshot, state *status) (bool, error) {
	around, _, _, err := c.surroundings(ctx, snapshot.GetNamespace())
	days := spec.RetentionDays
	omitted := snapshot.GetAnnotations()[api.AnnotationOmitted] == "retention_days" && days == api.DefaultPolicy().SnapshotRetentionDays
	if omitted && around.Policy != nil {
		days = around.Policy.SnapshotRetentionDays
	}
	taken, _ := time.Parse(time.RFC3339, state.CreatedAt)
	if err != nil || !spec.AutoDelete || time.Now().Before(taken.AddDate(0, 0, days)) {
		return false, err
	}
	deployments, err := c.list(ctx, api.KindDeployment, snapshot.GetNamespace())
	if err != nil {
		return false, err
	}
	for i := range deployments {
		deployment, _ := specOf[api.Deployment](&deployments[i])
		if slices.ContainsFunc(deployment.Volumes, func(v api.Volume) bool { return v.FromSnapshot == snapshot.GetName() }) {
			return false, nil
		}
	}
	others, err := c.others(ctx, snapshot)
	return slices.ContainsFunc(others, state.precedes) && !slices.ContainsFunc(others, state.sharesFile), err
}

// others lists the statuses of the namespace's other snapshots that stay.
func (c *snapshotController) others(ctx context.Context, snapshot *object) ([]status, error) {
	all, err := c.list(ctx, api.KindSnapshot, snapshot.GetNamespace())
	var others []status
	for i := range all {
		if other := statusOf(&all[i]); all[i].GetUID() != snapshot.GetUID() && !other.Expired && !deleting(&all[i]) {
			others = append(others, other)
		}
	}
	return others, err
}

// precedes reports whether another snapshot is a later one of the same volume.
func (s status) precedes(other status) bool {
	return other.CreatedAt > s.CreatedAt && other.Facts["volume"] == s.Facts["volume"] && other.Facts["deployment"] == s.Facts["deployment"]
}

func (s status) sharesFile(other status) bool { return other.Checksum == s.Checksum }

// discard removes a snapshot's file, unless another refers to it.
func (c *snapshotController) discard(ctx context.Context, snapshot *object, state *status) error {
	if others, err := c.others(ctx, snapshot); err != nil || slices.ContainsFunc(others, state.sharesFile) {
		return err
	}
	shelf, err := c.shelf(ctx, snapshot, state.Facts["host"])
	if err != nil {
		return err
	}
	return shelf.Discard(ctx, state.Checksum)
}
