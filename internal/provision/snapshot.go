package provision

import (
	"context"
	"fmt"
	"math"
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
	host, err := namespaced{c.store, snapshot.GetNamespace()}.Host(ctx, hostName)
	if err != nil {
		return volumes.Shelf{}, err
	}
	machine, err := c.pool.Machine(ctx, host, "", nil)
	return volumes.Shelf{Machine: machine, Host: hostName, Namespace: snapshot.GetNamespace(), UID: string(snapshot.GetUID())}, err
}

// obtain takes or verifies the snapshot. It returns a report only while it cannot.
func (c *snapshotController) obtain(ctx context.Context, snapshot *object, spec api.Snapshot, next *status) (driver.Report, error) {
	place, err := c.locate(ctx, snapshot.GetNamespace(), spec)
	if err != nil {
		return driver.Report{}, err
	}
	if place.home == nil || spec.Checksum == "" && !place.ready {
		return waiting("waiting for the volume " + spec.VolumeName), nil
	}
	shelf, err := c.shelf(ctx, snapshot, place.home.Parent.Host)
	if err != nil {
		return driver.Report{}, err
	}
	var found volumes.Snapshot
	if spec.Checksum != "" {
		found, err = shelf.Verify(ctx, spec.Checksum)
	} else {
		found, err = c.take(ctx, shelf, place)
	}
	if err != nil {
		return driver.Report{}, err
	}
	const millionths = 1e6
	size := math.Ceil(float64(found.Bytes)/(1<<30)*millionths) / millionths
	if claimed, _ := time.Parse(time.RFC3339, spec.CreatedAt); spec.Checksum != "" && !claimed.Truncate(time.Second).Equal(found.Taken) {
		return stalled("spec.created_at: the snapshot was taken at " + found.Taken.Format(time.RFC3339)), nil
	}
	if spec.Checksum != "" && math.Abs(spec.SizeGB-size) > 0.01 && spec.SizeGB != math.Ceil(size) {
		return stalled(fmt.Sprintf("spec.size_gb: the snapshot has %g GiB", size)), nil
	}
	next.CreatedAt, next.SizeGB, next.Checksum = found.Taken.Format(time.RFC3339), size, found.Checksum
	next.Applied, next.Expired = snapshot.GetGeneration(), false
	next.Facts = map[string]string{"file": found.File, "host": shelf.Host, "volume": spec.VolumeName, "deployment": place.home.Deployment}
	return driver.Report{}, nil
}

func (c *snapshotController) take(ctx context.Context, shelf volumes.Shelf, place placement) (volumes.Snapshot, error) {
	if place.writer == nil {
		return shelf.Take(ctx, place.home, nil)
	}
	host, err := namespaced{c.store, shelf.Namespace}.Host(ctx, shelf.Host)
	if err != nil {
		return volumes.Snapshot{}, err
	}
	machine, err := c.pool.Machine(ctx, host, place.writer.Deployment, place.writer.Parent.VMs)
	if err != nil {
		return volumes.Snapshot{}, err
	}
	return shelf.Take(ctx, place.home, &volumes.Writer{Machine: machine, Volume: place.writer})
}

// placement is a volume on its host, and on the machine that writes to it, if any does.
type placement struct {
	home, writer *api.Child
	ready        bool
}

func (c *snapshotController) locate(ctx context.Context, namespace string, spec api.Snapshot) (placement, error) {
	objects, err := c.list(ctx, api.KindVolume, namespace)
	place, deployment := placement{ready: true}, ""
	for i := range objects {
		child, _ := specOf[api.Child](&objects[i])
		if child.Volume == nil || child.Name != spec.VolumeName || spec.Deployment != "" && child.Deployment != spec.Deployment {
			continue
		}
		if deployment != "" && deployment != child.Deployment {
			return place, shell.Refuse("spec.deployment: several deployments have a volume %s; name one", spec.VolumeName)
		}
		if kind := child.Volume.Config.Type; kind != "local" {
			return place, shell.Refuse("spec.volume_name: %s is of type %s, and only a local volume can be held still for a snapshot", spec.VolumeName, kind)
		}
		deployment, place.ready = child.Deployment, place.ready && statusOf(&objects[i]).readyAt(objects[i].GetGeneration())
		if len(child.Parent.VMs) == 0 {
			place.home = &child
		}
		if child.Volume.MountPoint != "" && !child.Volume.Config.Readonly {
			place.writer = &child
		}
	}
	return place, err
}

// expired reports whether a snapshot is past its time, not in use, and not its volume's last.
func (c *snapshotController) expired(ctx context.Context, snapshot *object, spec api.Snapshot, state *status) (bool, error) {
	around, _, _, err := c.surroundings(ctx, snapshot.GetNamespace())
	days := spec.RetentionDays
	if around.Policy != nil && snapshot.GetAnnotations()[api.AnnotationOmitted] == "retention_days" && days == api.DefaultPolicy().SnapshotRetentionDays {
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
		for _, volume := range deployment.Volumes {
			if volume.FromSnapshot == snapshot.GetName() {
				return false, nil
			}
		}
	}
	others, err := c.list(ctx, api.KindSnapshot, snapshot.GetNamespace())
	newer := false
	for i := range others {
		other := statusOf(&others[i])
		if others[i].GetUID() == snapshot.GetUID() || other.Expired {
			continue
		}
		if other.Checksum == state.Checksum {
			return false, nil
		}
		newer = newer || other.CreatedAt > state.CreatedAt && other.Facts["volume"] == state.Facts["volume"] && other.Facts["deployment"] == state.Facts["deployment"]
	}
	return newer, err
}

func (c *snapshotController) discard(ctx context.Context, snapshot *object, state *status) error {
	shelf, err := c.shelf(ctx, snapshot, state.Facts["host"])
	if err != nil {
		return err
	}
	return shelf.Discard(ctx, state.Checksum)
}
