package provision

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/containers"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/provision/volumes"
)

// obtain takes or verifies the snapshot. It returns a report only while it cannot.
func (c *snapshotController) obtain(ctx context.Context, snapshot *object, spec api.Snapshot, next *status) (driver.Report, error) {
	place, err := c.locate(ctx, snapshot.GetNamespace(), spec)
	if err != nil {
		return driver.Report{}, err
	}
	isNew := spec.Checksum == ""
	if place.home == nil || isNew && !place.ready {
		return waiting("waiting for the volume " + spec.VolumeName), nil
	}
	shelf, err := c.shelf(ctx, snapshot, place.home.Parent.Host)
	if err != nil {
		return driver.Report{}, err
	}
	var found volumes.Snapshot
	if isNew {
		found, err = c.take(ctx, shelf, place)
	} else {
		found, err = shelf.Verify(ctx, spec.Checksum)
	}
	if err != nil {
		return driver.Report{}, err
	}
	const millionths = 1e6
	size := math.Ceil(float64(found.Bytes)/(1<<30)*millionths) / millionths
	if claimed, _ := time.Parse(time.RFC3339, spec.CreatedAt); !isNew && !claimed.Truncate(time.Second).Equal(found.Taken) {
		return stalled("spec.created_at: the snapshot was taken at " + found.Taken.Format(time.RFC3339)), nil
	}
	if !isNew && math.Abs(spec.SizeGB-size) > 0.01 && spec.SizeGB != math.Ceil(size) {
		return stalled(fmt.Sprintf("spec.size_gb: the snapshot has %g GiB", size)), nil
	}
	next.CreatedAt, next.SizeGB, next.Checksum = found.Taken.Format(time.RFC3339), size, found.Checksum
	next.Applied, next.Expired = snapshot.GetGeneration(), false
	next.Facts = map[string]string{"file": found.File, "host": shelf.Host, "volume": spec.VolumeName, "deployment": place.home.Deployment}
	return driver.Report{}, nil
}

// take freezes a local volume's file system, or else the containers that write to the volume.
func (c *snapshotController) take(ctx context.Context, shelf volumes.Shelf, place placement) (volumes.Snapshot, error) {
	children, freezer := place.writableMounts, volumes.Freezer
	if place.home.Volume.Config.Type != "local" {
		var err error
		if children, err = c.writingContainers(ctx, shelf.Namespace, place.home); err != nil {
			return volumes.Snapshot{}, err
		}
		freezer = containers.Freezer
	}
	var writers []volumes.Writer
	for _, child := range children {
		machine, err := c.machine(ctx, shelf.Namespace, child)
		if err != nil {
			return volumes.Snapshot{}, err
		}
		writers = append(writers, volumes.Writer{Machine: machine, Freezer: freezer(child)})
	}
	return shelf.Take(ctx, place.home, writers)
}

func (c *snapshotController) writingContainers(ctx context.Context, namespace string, volume *api.Child) ([]*api.Child, error) {
	objects, err := c.list(ctx, api.KindContainer, namespace)
	writes := func(bind api.Bind) bool { return bind.Volume == volume.Name && !bind.Readonly }
	var writers []*api.Child
	for i := range objects {
		child, _ := specOf[api.Child](&objects[i])
		if child.Owner == volume.Owner && child.Container != nil && slices.ContainsFunc(child.Container.Binds, writes) {
			writers = append(writers, &child)
		}
	}
	return writers, err
}

// placement is a volume on the first host that has it, and on the machines that may write to it.
type placement struct {
	home           *api.Child
	writableMounts []*api.Child
	ready          bool
}

func (c *snapshotController) locate(ctx context.Context, namespace string, spec api.Snapshot) (placement, error) {
	objects, err := c.list(ctx, api.KindVolume, namespace)
	place := placement{ready: true}
	var last *api.Child
	for i := range objects {
		child, _ := specOf[api.Child](&objects[i])
		if child.Volume == nil || child.Name != spec.VolumeName || spec.Deployment != "" && child.Deployment != spec.Deployment {
			continue
		}
		if last != nil && last.Deployment != child.Deployment {
			return place, shell.Refuse("spec.deployment: several deployments have a volume %s; name one", spec.VolumeName)
		}
		if last != nil && child.Volume.Config.Type == "host" && last.Parent.Host != child.Parent.Host {
			return place, shell.Refuse("spec.volume_name: %s is a different directory on each of several hosts", spec.VolumeName)
		}
		last = &child
		place.ready = place.ready && statusOf(&objects[i]).readyAt(objects[i].GetGeneration())
		if len(child.Parent.VMs) == 0 && (place.home == nil || child.Parent.Host < place.home.Parent.Host) {
			place.home = &child
		}
		if child.Volume.MountPoint != "" && !child.Volume.Config.Readonly {
			place.writableMounts = append(place.writableMounts, &child)
		}
	}
	if last != nil && place.home == nil && place.ready {
		return place, shell.Refuse("spec.volume_name: snapshots are kept on a host, and only VMs mount %s", spec.VolumeName)
	}
	return place, err
}
