package topology

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"davit.dev/davit/api/provision"
)

// StateDir is where davit keeps its files on a parent, in a directory for each owner.
const StateDir = "/var/lib/davit"

const defaultVolumeGB = 10

func (p *planner) planVM(vm *provision.VM) {
	child := p.child(vm.Name, "davit-"+p.Owner+"-"+vm.Name, vm.ParentVM)
	guest := &provision.Guest{
		Config: *vm, Hardened: p.Policy.EnableSecurityHardening, DNS: vm.DNS, Version: p.Version,
		Recreate: p.mayRecreate(vm),
	}
	child.VM = guest
	child.Needs = append(child.Needs, p.firewall(vm.ParentVM))
	guest.Links = p.links(child, vm.Networks)
	for i, name := range vm.Networks {
		n := p.networks[name]
		guest.Links[i].DHCP = n.DHCPEnabled && n.subnet.Addr().Is4() && n.Type != "host" &&
			!p.routes(vm.ParentVM, n) && !p.staticAddress(vm.Name, n).IsValid()
	}
	if len(guest.DNS) == 0 {
		guest.DNS = p.nameServers(vm.Networks)
	}
	if first := p.networks[vm.Networks[0]]; len(guest.DNS) == 0 && first.Type != "host" {
		guest.DNS = []string{p.rootAddress(first, p.root(vm.ParentVM, first)).String()}
	}
	for _, other := range p.NestedVMs {
		if other.ParentVM == vm.ParentVM && other.StartOrder < vm.StartOrder {
			child.After = append(child.After, p.vmRef(&other))
		}
		if other.Name != vm.Name && slices.Contains(p.lineage(other.Name), vm.Name) {
			guest.NestedImages = appendNew(guest.NestedImages, other.Image())
		}
	}
	for i := range p.Volumes {
		p.attach(child, &p.Volumes[i])
	}
	p.children[p.vmRef(vm)] = child
}

// attach hands a host's volume to a VM that mounts it, or that holds a VM that does.
func (p *planner) attach(child *provision.Child, v *provision.Volume) {
	if !slices.ContainsFunc(p.mounters(v.Name), func(machine string) bool { return slices.Contains(p.lineage(machine), child.Name) }) {
		return
	}
	listed := slices.Contains(child.VM.Config.Volumes, v.Name)
	if onHost(v) || listed {
		p.storage(v, child.Name)
	}
	if !onHost(v) {
		return
	}
	ref := p.storage(v, child.Parent.Machine())
	child.Needs = append(child.Needs, ref)
	outside := p.children[ref]
	attachment := provision.Attachment{
		ID: outside.ID, Readonly: v.Readonly, SizeGB: outside.Volume.Config.SizeGB,
		IOPS: v.IOPS, ThroughputMbps: v.ThroughputMbps, Snapshot: v.FromSnapshot,
	}
	if v.Type == "host" {
		attachment.Directory = outside.Volume.MountPoint
	}
	if listed {
		attachment.MountPath = path.Clean(v.MountPath)
	}
	child.VM.Attachments = append(child.VM.Attachments, attachment)
}

// VolumeID names a volume on every machine. It is short enough for an ext4 label.
func VolumeID(owner, volume string) string { return "dv" + digest(12, owner, "volume", volume) }

func (p *planner) storage(v *provision.Volume, machine string) provision.Ref {
	ref := p.ref(provision.KindVolume, v.Name, machine)
	if p.children[ref] != nil {
		return ref
	}
	child := p.child(v.Name, VolumeID(p.Owner, v.Name), machine)
	storage := &provision.Storage{Config: *v, MountPoint: path.Join(StateDir, p.Owner, "mounts", v.Name)}
	if v.Type == "local" {
		storage.Config.SizeGB = cmp.Or(v.SizeGB, defaultVolumeGB)
	}
	switch vm := p.vms[machine]; {
	case vm != nil && slices.Contains(vm.Volumes, v.Name):
		storage.MountPoint = path.Clean(v.MountPath)
	case vm == nil && v.Type == "host":
		storage.MountPoint = path.Clean(v.Path)
	case v.Type == "local" && !slices.Contains(p.mounters(v.Name), machine):
		storage.MountPoint = ""
	}
	child.Volume = storage
	p.children[ref] = child
	return ref
}

// instances lists the replicas of a container's present revision, and plans what they need.
func (p *planner) instances(c *provision.Container) []Child {
	networks := p.joins(c)
	template := provision.Instance{
		Config: *c, HostNetwork: p.onHostNetwork(c), DNS: p.nameServers(networks),
		Hosts: hostsFile(networks), Hardened: p.Policy.EnableSecurityHardening,
	}
	template.Image, _ = ImageReference(c.Image, c.Tag) // checked when the model was read
	needs := []provision.Ref{p.firewall(c.ParentVM)}
	for _, mount := range c.Volumes {
		v := p.volumes[mount.Name]
		ref := p.storage(v, c.ParentVM)
		needs = appendNew(needs, ref)
		template.Binds = append(template.Binds, provision.Bind{
			Source: p.children[ref].Volume.MountPoint, Target: path.Clean(cmp.Or(mount.MountPath, v.MountPath)),
			Readonly: v.Readonly || mount.Readonly == "true", Snapshot: v.FromSnapshot,
			Mounted: v.Type != "host" || p.vms[c.ParentVM] != nil,
		})
	}
	template.Revision = p.revision(template, networks)
	template.Interval, template.Version = p.HealthCheckInterval, p.Version
	if template.HostNetwork {
		needs, networks = append(needs, p.segment(p.networks[networks[0]], c.ParentVM)), nil
	}

	children := make([]Child, p.Replicas)
	for replica := range children {
		instance := template
		instance.Replica = replica
		child := p.child(c.Name, fmt.Sprintf("davit-%s-%s-%s-%d", p.Owner, c.Name, instance.Revision, replica), c.ParentVM)
		child.Container, child.Needs = &instance, append(child.Needs, needs...)
		instance.Links = p.links(child, networks)
		children[replica] = Child{p.ref(provision.KindContainer, c.Name, instance.Revision, strconv.Itoa(replica)), *child}
	}
	return children
}

// revision changes with whatever a running container cannot take on.
func (p *planner) revision(instance provision.Instance, networks []string) string {
	// Hardening is left out, so that addresses can be told without the policy. A change of it replaces in place.
	instance.Config.AutoStart, instance.Config.RestartPolicy, instance.Hardened = false, "", false
	fixed := []any{instance}
	for _, name := range networks {
		n := p.networks[name]
		fixed = append(fixed, name, n.Type, n.subnet, n.gateway, n.first, n.last, n.MTU, n.BandwidthLimitMbps, n.LatencyMS)
	}
	for _, mount := range instance.Config.Volumes {
		v := p.volumes[mount.Name]
		fixed = append(fixed, v.Type, v.Host, v.Path, v.Bucket)
	}
	data, _ := json.Marshal(fixed) // plain data
	return digest(6, string(data))
}

func (p *planner) links(child *provision.Child, networks []string) []provision.Link {
	var links []provision.Link
	parent := child.Parent.Machine()
	for i, name := range networks {
		n := p.networks[name]
		ref := p.segment(n, parent)
		child.Needs = append(child.Needs, ref)
		link := provision.Link{
			Network: name, Port: "dp" + digest(12, child.ID, name), MAC: macAddress(child.ID, name), MTU: n.MTU,
			Address:       netip.PrefixFrom(p.address(holder(child), n), n.subnet.Bits()),
			BandwidthMbps: n.BandwidthLimitMbps, LatencyMS: n.LatencyMS,
		}
		if n.Type != "host" {
			link.Bridge = p.children[ref].ID
		}
		if i == 0 {
			link.Gateway = p.children[ref].Network.Gateway
		}
		links = append(links, link)
	}
	return links
}

func (m *Model) nameServers(networks []string) []string {
	var servers []string
	for _, name := range networks {
		for _, server := range m.networks[name].DNSServers {
			servers = appendNew(servers, server)
		}
	}
	return servers
}

func (m *Model) mayRecreate(vm *provision.VM) bool {
	return slices.Contains(m.consent, vm.Name+"="+vm.Image())
}

// vmRef holds the parent, since a VM that moves is removed in one place and made in another.
func (m *Model) vmRef(vm *provision.VM) provision.Ref {
	return m.ref(provision.KindVM, vm.Name, vm.ParentVM)
}
