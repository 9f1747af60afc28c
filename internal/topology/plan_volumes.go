package topology

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"davit.dev/davit/api/provision"
)

const defaultVolumeGB = 10

// storage plans a volume on a machine.
func (p *planner) storage(v *provision.Volume, machine string) provision.Ref {
	ref := p.ref(provision.KindVolume, v.Name, machine)
	if p.children[ref] != nil {
		return ref
	}
	// The ID is the same on every machine, and short enough for an ext4 label.
	child := p.child(v.Name, "dv"+digest(12, p.Owner, "volume", v.Name), machine)
	child.Volume = &provision.Storage{Config: *v, MountPoint: p.mountPoint(v, machine)}
	if v.Type == "local" {
		child.Volume.Config.SizeGB = cmp.Or(v.SizeGB, defaultVolumeGB)
	} else if v.FromSnapshot != "" {
		child.Volume.AwaitsUsers = p.usedFromBeforeRestore(v)
	}
	p.children[ref] = child
	return ref
}

func (p *planner) mountPoint(v *provision.Volume, machine string) string {
	switch vm := p.vms[machine]; {
	case vm != nil && slices.Contains(vm.Volumes, v.Name):
		return path.Clean(v.MountPath)
	case vm == nil && v.Type == "host":
		return path.Clean(v.Path)
	case v.Type == provision.TypeDisk, v.Type == "local" && !slices.Contains(p.mounters[v.Name], machine):
		return ""
	}
	return path.Join(StateDir, p.Owner, "mounts", v.Name)
}

func (p *planner) usedFromBeforeRestore(v *provision.Volume) bool {
	for _, child := range p.observed {
		if c := child.Spec.Container; c != nil && slices.ContainsFunc(c.Binds, func(bind provision.Bind) bool {
			return bind.Volume == v.Name && p.predatesRestore(bind)
		}) {
			return true
		}
	}
	return false
}

// predatesRestore reports whether a container has a volume whose contents are being replaced.
func (m *Model) predatesRestore(bind provision.Bind) bool {
	v := m.volumes[bind.Volume]
	return v != nil && v.FromSnapshot != "" && v.FromSnapshot != bind.Snapshot
}

func (p *planner) bind(mount provision.Mount, machine string) provision.Bind {
	v := p.volumes[mount.Name]
	return provision.Bind{
		Volume:   v.Name,
		Source:   p.children[p.storage(v, machine)].Volume.MountPoint,
		Target:   path.Clean(cmp.Or(mount.MountPath, v.MountPath)),
		Readonly: v.Readonly || mount.Readonly == "true",
		Mounted:  v.Type != "host" || p.vms[machine] != nil,
		Snapshot: v.FromSnapshot,
	}
}

// attach gives a volume to a VM that mounts it, or that holds a VM that does.
func (p *planner) attach(child *provision.Child, v *provision.Volume) {
	isInside := func(machine string) bool { return slices.Contains(p.lineage(machine), child.Name) }
	if !slices.ContainsFunc(p.mounters[v.Name], isInside) {
		return
	}
	listed := slices.Contains(child.VM.Config.Volumes, v.Name)
	if onHost(v) || listed {
		p.storage(v, child.Name)
	}
	if !onHost(v) {
		return
	}
	if attachment := p.handDown(child, v); listed {
		attachment.MountPath = path.Clean(v.MountPath)
	}
}

// handDown makes a volume of a VM's parent a disk or a shared directory of the VM.
func (p *planner) handDown(child *provision.Child, v *provision.Volume) *provision.Attachment {
	ref := p.storage(v, child.Parent.Machine())
	child.Needs = append(child.Needs, ref)
	outside := p.children[ref]
	attachment := provision.Attachment{
		ID:             outside.ID,
		Readonly:       v.Readonly,
		SizeGB:         outside.Volume.Config.SizeGB,
		IOPS:           v.IOPS,
		ThroughputMbps: v.ThroughputMbps,
		Snapshot:       v.FromSnapshot,
	}
	if v.Type == "host" {
		attachment.Directory = outside.Volume.MountPoint
	}
	child.VM.Attachments = append(child.VM.Attachments, attachment)
	return &child.VM.Attachments[len(child.VM.Attachments)-1]
}

// attachDisks hands the extra disks of VMs inside VMs down from the host, where they outlive every parent.
func (p *planner) attachDisks(child *provision.Child, vm *provision.VM) {
	if p.vms[vm.ParentVM] != nil {
		child.VM.Config.ExtraDisks = nil
		for i := range vm.ExtraDisks {
			p.handDown(child, diskVolume(vm, i)).Serial = DiskSerial(vm, i)
		}
	}
	for _, inner := range p.NestedVMs {
		if slices.Contains(p.lineage(inner.ParentVM), vm.Name) {
			for i := range inner.ExtraDisks {
				p.handDown(child, diskVolume(&inner, i))
			}
		}
	}
}

// diskVolume has two hyphens in its name, as no volume of the user's may.
func diskVolume(vm *provision.VM, index int) *provision.Volume {
	name := fmt.Sprintf("%s--disk-%d", vm.Name, DiskID(vm, index))
	return &provision.Volume{Name: name, Type: provision.TypeDisk, SizeGB: vm.ExtraDisks[index].SizeGB}
}

// DiskSerial is what a guest knows the extra disk at an index by.
func DiskSerial(vm *provision.VM, index int) string { return fmt.Sprint("extra-", DiskID(vm, index)) }
