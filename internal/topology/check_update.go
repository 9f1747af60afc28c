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
	oldHomes, oldHosts := homes(old)
	newHomes, newHosts := homes(new)
	before := vmsOf(old)
	for i, vm := range vmsOf(new) {
		if at := slices.IndexFunc(before, func(was provision.VM) bool { return was.Name == vm.Name }); at >= 0 {
			from, to := oldHosts[vm.Name], newHosts[vm.Name]
			moved := before[at].ParentVM != vm.ParentVM || from != "" && to != "" && from != to
			p.checkVMUpdate(item("spec.nested_vms", i), &before[at], &vm, moved)
		}
	}
	earlier := volumesOf(old)
	for i, v := range volumesOf(new) {
		at := slices.IndexFunc(earlier, func(was provision.Volume) bool { return was.Name == v.Name })
		if at < 0 || earlier[at].Type != "local" || v.Type != "local" {
			continue
		}
		field := item("spec.volumes", i)
		p.checkNotShrunk(field+".size_gb", cmp.Or(earlier[at].SizeGB, defaultVolumeGB), cmp.Or(v.SizeGB, defaultVolumeGB))
		if from, to := oldHomes[v.Name], newHomes[v.Name]; v.Host == "" && from != "" && to != "" && from != to {
			p.refuse(field+".name", "data-left-behind",
				"its data is on %s, and its users would get an empty volume on %s; set host: %[2]s if that is what you mean", from, to)
		}
	}
	return p
}

func (p *problems) checkVMUpdate(field string, was, vm *provision.VM, moved bool) {
	if moved {
		if len(was.ExtraDisks) > 0 && len(vm.ExtraDisks) > 0 {
			p.refuse(field+".parent_vm", "data-left-behind", "its extra disks cannot move with it; give the VM on the new parent a new name")
		}
		return
	}
	if was.Image() == vm.Image() {
		p.checkNotShrunk(field+".disk_gb", was.DiskGB, vm.DiskGB)
	}
	for j, disk := range vm.ExtraDisks {
		for k := range was.ExtraDisks {
			if DiskID(was, k) == DiskID(vm, j) {
				p.checkNotShrunk(item(field+".extra_disks", j)+".size_gb", was.ExtraDisks[k].SizeGB, disk.SizeGB)
			}
		}
	}
}

func (p *problems) checkNotShrunk(field string, was, is int) {
	if is < was {
		p.refuse(field, "disk-shrunk", "it has %d GiB, and a disk is never shrunk", was)
	}
}

func volumesOf(content map[string]any) []provision.Volume {
	volumes, _ := provision.Decode[[]provision.Volume](entries(content, "volumes")) // the schema reports what cannot be read
	return volumes
}

// homes maps each volume and VM to its host. It is empty for a deployment with errors.
func homes(content map[string]any) (volumes, vms map[string]string) {
	volumes, vms = map[string]string{}, map[string]string{}
	if m, err := readWithoutLimits(content); err == nil {
		for name, v := range m.volumes {
			volumes[name] = m.home(v)
		}
		for name := range m.vms {
			vms[name] = m.lineage(name)[0]
		}
	}
	return volumes, vms
}
