package topology

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/provision"
)

// StateDir is where davit keeps its files on a parent, in a directory for each owner.
const StateDir = "/var/lib/davit"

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
	p.attachDisks(child, vm)
	for i := range p.Volumes {
		p.attach(child, &p.Volumes[i])
	}
	p.children[p.vmRef(vm)] = child
}

// instances lists the replicas of a container's present revision, and plans what they need.
func (p *planner) instances(c *provision.Container) []Child {
	networks := p.joins(c)
	template := provision.Instance{
		Config:      *c,
		HostNetwork: p.onHostNetwork(c),
		DNS:         p.nameServers(networks),
		Hosts:       hostsFile(networks),
		Hardened:    p.Policy.EnableSecurityHardening,
	}
	template.Image, _ = ImageReference(c.Image, c.Tag) // checked when the model was read
	for _, mount := range c.Volumes {
		template.Binds = append(template.Binds, p.bind(mount, c.ParentVM))
	}
	template.Revision = p.revision(template, networks)
	template.Interval, template.Version = p.HealthCheckInterval, p.Version

	children := make([]Child, p.Replicas)
	for i := range children {
		template.Replica = i
		children[i] = p.replica(template)
	}
	return children
}

func (p *planner) replica(instance provision.Instance) Child {
	c, number := &instance.Config, strconv.Itoa(instance.Replica)
	// containerd takes IDs of up to 76 characters. The revision tells apart names that begin alike.
	const room = 44
	short := strings.TrimRight(c.Name[:min(len(c.Name), room)], "-_")
	child := p.child(c.Name, strings.Join([]string{"davit", p.Owner, short, instance.Revision, number}, "-"), c.ParentVM)
	child.Container = &instance
	child.Needs = append(child.Needs, p.firewall(c.ParentVM))
	for _, mount := range c.Volumes {
		child.Needs = appendNew(child.Needs, p.storage(p.volumes[mount.Name], c.ParentVM))
	}
	if networks := p.joins(c); instance.HostNetwork {
		child.Needs = append(child.Needs, p.segment(p.networks[networks[0]], c.ParentVM))
	} else {
		instance.Links = p.links(child, networks)
	}
	return Child{p.ref(provision.KindContainer, c.Name, instance.Revision, number), *child}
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
