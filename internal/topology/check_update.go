package topology

import (
	"cmp"
	"slices"

	"davit.dev/davit/api/provision"
)

// CheckUpdate refuses a change that would shrink a disk, or leave its data behind.
func CheckUpdate(old, new map[string]any) []Problem {
	if !isDeployment(old) || !isDeployment(new) {
		return nil
	}
	var p problems
	keeps := func(field string, was, is int) {
		if is < was {
			p.refuse(field, "disk-shrunk", "it has %d GiB, and a disk is never shrunk", was)
		}
	}
	before := vmsOf(old)
	for i, vm := range vmsOf(new) {
		if slices.ContainsFunc(before, func(was provision.VM) bool {
			return was.Name == vm.Name && was.ParentVM != vm.ParentVM && len(was.ExtraDisks) > 0 && len(vm.ExtraDisks) > 0
		}) {
			p.refuse(item("spec.nested_vms", i)+".parent_vm", "data-left-behind", "its extra disks cannot move with it; give the VM on the new parent a new name")
		}
		at := slices.IndexFunc(before, func(was provision.VM) bool { return was.Name == vm.Name && was.ParentVM == vm.ParentVM })
		if at < 0 {
			continue
		}
		was, field := &before[at], item("spec.nested_vms", i)
		if was.Image() == vm.Image() {
			keeps(field+".disk_gb", was.DiskGB, vm.DiskGB)
		}
		for j, disk := range vm.ExtraDisks {
			for k := range was.ExtraDisks {
				if DiskID(was, k) == DiskID(&vm, j) {
					keeps(item(field+".extra_disks", j)+".size_gb", was.ExtraDisks[k].SizeGB, disk.SizeGB)
				}
			}
		}
	}
	volumesOf := func(content map[string]any) []provision.Volume {
		volumes, _ := provision.Decode[[]provision.Volume](entries(content, "volumes")) // the schema reports what cannot be read
		return volumes
	}
	earlier, oldHomes, newHomes := volumesOf(old), homes(old), homes(new)
	for i, v := range volumesOf(new) {
		if at := slices.IndexFunc(earlier, func(was provision.Volume) bool { return was.Name == v.Name && was.Type == "local" }); at >= 0 && v.Type == "local" {
			keeps(item("spec.volumes", i)+".size_gb", cmp.Or(earlier[at].SizeGB, defaultVolumeGB), cmp.Or(v.SizeGB, defaultVolumeGB))
			if from, to := oldHomes[v.Name], newHomes[v.Name]; v.Host == "" && from != "" && to != "" && from != to {
				p.refuse(item("spec.volumes", i)+".name", "data-left-behind", "its data is on %s, and its users would get an empty volume on %s; set host: %[2]s if that is what you mean", from, to)
			}
		}
	}
	return p
}

// homes maps each volume to its host. It is empty for a deployment with errors.
func homes(content map[string]any) map[string]string {
	hosts := map[string]string{}
	if m, err := readWithoutLimits(content); err == nil {
		for name, v := range m.volumes {
			hosts[name] = m.home(v)
		}
	}
	return hosts
}

// CheckImages finds the VMs whose Host is known and lacks their image. The model must have no errors.
func (m *Model) CheckImages() []Problem {
	var p problems
	for i, vm := range m.NestedVMs {
		name := m.lineage(vm.Name)[0]
		if host, known := m.around.Hosts[name]; known && !slices.ContainsFunc(host.Images, func(image provision.Image) bool { return image.Name == vm.Image() }) {
			p.refuse(item("spec.nested_vms", i)+".base_image", "unknown-image", "the Host %s has no image named %s", name, vm.Image())
		}
	}
	return p
}

// CheckSnapshotVolume looks for a snapshot's volume in deployments, unless there are none.
func CheckSnapshotVolume(snapshot provision.Snapshot, deployments []*Model) []Problem {
	var p problems
	if len(deployments) > 0 && !slices.ContainsFunc(deployments, func(m *Model) bool {
		v := m.volumes[snapshot.VolumeName]
		return v != nil && v.Type == "local" && cmp.Or(snapshot.Deployment, m.ObjectName) == m.ObjectName
	}) {
		p.refuse("spec.volume_name", "unknown-volume", "there is no local volume %q", snapshot.VolumeName)
	}
	return p
}
