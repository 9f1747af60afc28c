package topology

import (
	"net/netip"
	"slices"
	"strings"
)

const minIPv6MTU = 1280

func (m *Model) checkNetworks() {
	var earlier []*network
	for i := range m.Networks {
		n, field := m.networks[m.Networks[i].Name], item("spec.networks", i)
		if n == nil || n.Network != &m.Networks[i] {
			continue // a repeated name
		}
		m.checkNetworkType(field, n)
		m.checkAddresses(field+".dns_servers", n.DNSServers)
		for j, rule := range n.Rules {
			if policy, ok := m.readRule(item(field+".rules", j), rule); ok {
				m.checkRule(item(field+".rules", j), policy, []*Model{m})
			}
		}
		if !m.readSubnet(field, n) {
			continue
		}
		for _, other := range earlier {
			if other.subnet.Overlaps(n.subnet) {
				m.refuse(field+".subnet", "subnet-overlap", "%s overlaps %s of the network %s", n.subnet, other.subnet, other.Name)
				break
			}
		}
		earlier = append(earlier, n)
	}
}

func (m *Model) checkNetworkType(field string, n *network) {
	switch {
	case n.Type != "vlan" && n.VLANID != 0:
		m.refuse(field+".vlan_id", "not-applicable", "only a vlan network has a vlan_id, and this one is %s", n.Type)
	case n.Type == "vlan" && n.VLANID == 0:
		m.refuse(field+".vlan_id", "required", "a vlan network needs a vlan_id")
	}
	if n.Type == "vlan" && !m.Policy.EnableVLANTagging {
		m.refuse(field+".type", "policy-limit", "a vlan network needs a NestedProvisioningPolicy with enable_vlan_tagging")
	}
	if n.Type != "host" {
		return
	}
	for _, set := range []setting{
		{"mtu", n.MTU != 1500}, {"dhcp_start", n.DHCPStart != ""}, {"dhcp_end", n.DHCPEnd != ""}, {"allow_outbound", !n.AllowOutbound},
		{"rules", len(n.Rules) > 0}, {"bandwidth_limit_mbps", n.BandwidthLimitMbps != 0}, {"latency_ms", n.LatencyMS != 0},
	} {
		if set.present {
			m.refuse(field+"."+set.name, "not-applicable", "a host network is the parent's own, so davit cannot enforce %s on it", set.name)
		}
	}
}

// setting says whether the user gave a field a value of their own.
type setting struct {
	name    string
	present bool
}

func (p *problems) checkAddresses(field string, addresses []string) {
	for i, address := range addresses {
		if parsed, err := netip.ParseAddr(address); err != nil || parsed.Zone() != "" {
			p.refuse(item(field, i), "invalid-address", "%q is not an IP address", address)
		}
	}
}

func (m *Model) readSubnet(field string, n *network) bool {
	subnet, err := netip.ParsePrefix(n.Subnet)
	switch {
	case err != nil || subnet.Addr().Is4In6():
		m.refuse(field+".subnet", "invalid-address", "%q is not a subnet such as 10.1.0.0/24", n.Subnet)
		return false
	case subnet != subnet.Masked():
		m.refuse(field+".subnet", "invalid-address", "%s has host bits set; the subnet is %s", subnet, subnet.Masked())
		return false
	case subnet.Bits() > subnet.Addr().BitLen()-2:
		m.refuse(field+".subnet", "invalid-address", "%s has no room for a gateway and a member", subnet)
		return false
	case n.Type != "host" && (!subnet.Addr().IsGlobalUnicast() || subnet.Bits() < 8):
		m.refuse(field+".subnet", "invalid-address", "%s is not a range of ordinary addresses", subnet)
		return false
	case subnet.Addr().Is6() && !m.Policy.EnableIPv6:
		m.refuse(field+".subnet", "policy-limit", "an IPv6 subnet needs a NestedProvisioningPolicy with enable_ipv6")
	case subnet.Addr().Is6() && n.MTU < minIPv6MTU:
		m.refuse(field+".mtu", "invalid-value", "IPv6 needs an MTU of at least %d", minIPv6MTU)
	}
	n.subnet = subnet
	first, last := usable(subnet)
	addressOr := func(name, value string, otherwise netip.Addr) netip.Addr {
		if value == "" {
			return otherwise
		}
		address, err := netip.ParseAddr(value)
		if err != nil {
			m.refuse(field+"."+name, "invalid-address", "%q is not an IP address", value)
		} else if !n.holds(address) {
			m.refuse(field+"."+name, "outside-subnet", "%s is not a usable address of %s", address, subnet)
		} else {
			return address
		}
		return otherwise
	}
	n.gateway = addressOr("gateway", n.Gateway, first)
	n.first = addressOr("dhcp_start", n.DHCPStart, first)
	n.last = addressOr("dhcp_end", n.DHCPEnd, last)
	if n.last.Less(n.first) {
		m.refuse(field+".dhcp_end", "invalid-address", "%s comes before dhcp_start %s", n.last, n.first)
		n.first, n.last = first, last
	} else if n.Gateway != "" && n.DHCPStart != "" && n.DHCPEnd != "" && n.inRange(n.gateway) {
		m.refuse(field+".gateway", "inside-dhcp-range", "%s is inside the DHCP range %s to %s", n.gateway, n.first, n.last)
	}
	return true
}

func (n *network) holds(address netip.Addr) bool {
	first, last := usable(n.subnet)
	return n.subnet.Contains(address) && !address.Less(first) && !last.Less(address)
}

// inPool reports whether an address is among those that davit hands out.
func (n *network) inPool(address netip.Addr) bool {
	return !address.Less(n.first) && !n.last.Less(address)
}

// inRange reports whether an address is in a DHCP range that the user gave.
func (n *network) inRange(address netip.Addr) bool {
	return n.DHCPEnabled && n.DHCPStart+n.DHCPEnd != "" && n.inPool(address)
}

// checkSpans checks where each network lies, and that its members fit.
func (m *Model) checkSpans() {
	for i := range m.Networks {
		n, field := m.networks[m.Networks[i].Name], item("spec.networks", i)
		if n == nil || !n.subnet.IsValid() {
			continue
		}
		roots := m.roots(n)
		bypassesTunnels := n.Type == "vlan" && len(roots) > 1 || n.Type == "host" && len(m.ParentVMs) > 1
		if bypassesTunnels && m.Policy.RequireAuthBetweenTiers {
			m.refuse(field+".type", "policy-limit",
				"a %s network between parents is not authenticated, and the policy has require_auth_between_tiers; use an overlay", n.Type)
		}
		if n.Type == "bridge" && len(roots) > 1 {
			m.warn(field+".type", "split-network",
				"its members on %s cannot reach each other: a bridge lies on one parent, and an overlay spans several", strings.Join(roots, " and "))
		}
		if n.Type != "host" {
			m.checkRoom(field, n, len(roots))
		}
	}
}

func (m *Model) checkRoom(field string, n *network, roots int) {
	needed := 0
	if n.Type == "vlan" {
		needed = roots
	}
	for _, member := range m.members {
		if !slices.Contains(member.networks, n.Name) {
			continue
		}
		if static := m.staticAddress(member.name, n); !static.IsValid() || n.inPool(static) {
			needed += member.copies
		}
	}
	room := int(distance(n.first, n.last)) + 1
	if n.inPool(n.gateway) {
		room--
	}
	if needed > room {
		m.refuse(field+".subnet", "subnet-full", "its members need %d addresses, and %s to %s has %d to give", needed, n.first, n.last, room)
	}
}

// staticAddress is a VM's static_ip, if that belongs to the network.
func (m *Model) staticAddress(name string, n *network) netip.Addr {
	if vm := m.vms[name]; vm != nil {
		if address, err := netip.ParseAddr(vm.StaticIP); err == nil && n.subnet.Contains(address) {
			return address
		}
	}
	return netip.Addr{}
}

// checkJoins checks a list of network names, and returns the networks that are known.
func (m *Model) checkJoins(field string, names []string) []*network {
	var joined []*network
	for i, name := range names {
		if n := m.networks[name]; n == nil {
			m.refuse(item(field, i), "unknown-network", "there is no network %q", name)
		} else if slices.Contains(joined, n) {
			m.refuse(item(field, i), "duplicate-name", "%q is listed twice", name)
		} else {
			joined = append(joined, n)
		}
	}
	return joined
}
