package topology

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
)

// segment plans a network on a machine, and on each machine up to its root.
func (p *planner) segment(n *network, machine string) provision.Ref {
	ref := p.ref(provision.KindNetwork, n.Name, machine)
	if p.children[ref] != nil {
		return ref
	}
	child := p.child(n.Name, "dv"+digest(12, p.Owner, "network", n.Name), machine)
	root := p.root(machine, n)
	segment := &provision.Segment{Type: n.Type, Subnet: n.subnet, Gateway: n.gateway, MTU: n.MTU, MAC: macAddress(child.ID, machine)}
	child.Network, p.children[ref] = segment, child
	if n.Type == "host" {
		return ref
	}
	p.firewall(machine)
	segment.Address = p.rootAddress(n, root)
	if n.Gateway == "" {
		segment.Gateway = segment.Address
	}
	switch {
	case machine != root:
		segment.Routed, segment.Address = true, p.address(machine, n)
	case n.Type == "vlan":
		segment.VLANID = n.VLANID
	case n.Type == "overlay":
		// Every root is the gateway, under one address and one MAC address.
		segment.MAC, segment.Tunnel = macAddress(child.ID), p.Policy.RequireAuthBetweenTiers
		for _, other := range p.roots(n) {
			if other != machine {
				segment.Peers = append(segment.Peers, provision.Peer{Route: p.route(other), Segment: p.ref(provision.KindNetwork, n.Name, other).Name})
			}
		}
	}
	return ref
}

// rootAddress is a root's own address. On a vlan, the gateway may be a router that is not ours.
func (p *planner) rootAddress(n *network, root string) netip.Addr {
	if n.Type == "vlan" {
		return p.address("@"+root, n)
	}
	return n.gateway
}

// connect tells each segment of its members.
func (p *planner) connect(members []Child) {
	for _, member := range members {
		for _, link := range Links(&member.Spec) {
			n, machine := p.networks[link.Network], member.Spec.Parent.Machine()
			for ; p.routes(machine, n); machine = p.vms[machine].ParentVM {
				segment := p.children[p.segment(n, machine)].Network
				segment.Members = append(segment.Members, link.Address.Addr())
			}
			if member.Spec.VM == nil || n.Type == "host" {
				continue
			}
			segment := p.children[p.segment(n, machine)].Network
			if segment.Dnsmasq == nil {
				segment.Dnsmasq = &provision.Dnsmasq{Hosts: hostsFile([]string{n.Name}), Forward: n.AllowOutbound}
			}
			if link.DHCP {
				lease := provision.Lease{MAC: link.MAC, Address: link.Address.Addr(), Gateway: link.Gateway, DNS: member.Spec.VM.DNS}
				segment.Dnsmasq.Leases = append(segment.Dnsmasq.Leases, lease)
			}
		}
	}
}

// addNeighbours tells each routed IPv6 segment of the addresses outside it, since
// the kernel answers only for listed neighbours, where it answers ARP for any.
func (p *planner) addNeighbours(members []Child) {
	for _, child := range p.children {
		segment := child.Network
		if segment == nil || !segment.Routed || !segment.Subnet.Addr().Is6() {
			continue
		}
		n := p.networks[child.Name]
		segment.Neighbours = appendNew([]netip.Addr{segment.Gateway}, p.rootAddress(n, p.root(child.Parent.Machine(), n)))
		for _, member := range members {
			for _, link := range Links(&member.Spec) {
				if address := link.Address.Addr(); link.Network == n.Name && address != segment.Address && !slices.Contains(segment.Members, address) {
					segment.Neighbours = append(segment.Neighbours, address)
				}
			}
		}
	}
}

func (p *planner) firewall(machine string) provision.Ref {
	ref := p.ref(provision.KindFirewall, machine)
	if p.children[ref] == nil {
		p.children[ref] = p.child("firewall", "davit_"+p.Owner, machine)
	}
	return ref
}

// filter fills in each machine's rules and names, once all members are known.
func (p *planner) filter(members []Child) {
	segments := p.sorted(provision.KindNetwork)
	for _, firewall := range p.sorted(provision.KindFirewall) {
		machine := firewall.Spec.Parent.Machine()
		elsewhere := func(child Child) bool { return child.Spec.Parent.Machine() != machine }
		rules := ruleset{planner: p, table: firewall.Spec.ID, machine: machine, members: members}
		filtering := &provision.Filtering{Hosts: map[string]string{}}
		names := func(networks []string) {
			if file := hostsFile(networks); filtering.Hosts[file] == "" {
				filtering.Hosts[file] = p.hosts(machine, networks, members)
			}
		}
		for _, segment := range segments {
			if !elsewhere(segment) && segment.Spec.Network.Type != "host" {
				rules.segments = append(rules.segments, segment.Spec)
				filtering.Bridges = append(filtering.Bridges, segment.Spec.ID)
				names([]string{segment.Spec.Name})
			}
		}
		for _, member := range members {
			if elsewhere(member) || member.Spec.Container == nil {
				continue
			}
			names(p.joins(&member.Spec.Container.Config))
			if p.serving[member.Ref] {
				filtering.Serving = append(filtering.Serving, member.Name)
			}
			if p.serving[member.Ref] || member.Spec.Container.HostNetwork {
				rules.publishers = append(rules.publishers, member.Spec)
			}
		}
		if p.Policy.RequireAuthBetweenTiers && len(rules.segments) > 0 {
			filtering.OtherHosts = slices.DeleteFunc(slices.Clone(p.ParentVMs), func(host string) bool { return host == firewall.Spec.Parent.Host })
			rules.tunnelsOnly = len(filtering.OtherHosts) > 0
		}
		filtering.Ruleset, filtering.WithinBridges = rules.render()
		p.children[firewall.Ref].Firewall = filtering
	}
}

func hostsFile(networks []string) string { return digest(8, networks...) }

// hosts is /etc/hosts for a member on machine. A name leads to an address on a
// network that the two share, or else to its first one; a container's, to the replicas that serve.
func (p *planner) hosts(machine string, networks []string, members []Child) string {
	served := map[string]bool{}
	for _, member := range members {
		served[member.Spec.Name] = served[member.Spec.Name] || p.serving[member.Ref]
	}
	var file strings.Builder
	file.WriteString("127.0.0.1 localhost\n::1 localhost\n")
	for _, member := range members {
		links := Links(&member.Spec)
		onTrial := member.Spec.Container != nil && member.Spec.Container.Trial
		if len(links) == 0 || onTrial || served[member.Spec.Name] && !p.serving[member.Ref] {
			continue
		}
		link := links[max(0, slices.IndexFunc(links, func(link provision.Link) bool { return slices.Contains(networks, link.Network) }))]
		// The same subnet on another parent's bridge is out of reach.
		if n := p.networks[link.Network]; n.Type != "bridge" || slices.Contains(p.lineage(machine), p.root(member.Spec.Parent.Machine(), n)) {
			fmt.Fprintf(&file, "%s %s\n", link.Address.Addr(), member.Spec.Name)
		}
	}
	return file.String()
}
