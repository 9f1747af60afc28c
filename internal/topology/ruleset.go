package topology

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/provision"
)

const (
	// VXLANPort carries overlays that have no tunnel.
	VXLANPort = 4789
	// TunnelVXLANPort carries overlays inside WireGuard, and takes nothing from elsewhere.
	TunnelVXLANPort = 4791
	// Each overlay's WireGuard listens on one of TunnelPorts ports from FirstTunnelPort.
	FirstTunnelPort = 20000
	TunnelPorts     = 10000
)

// OtherHostsSet names the set that holds an address of one of a firewall's OtherHosts.
// Its elements are added on loading, since a Host's address may be a name.
func OtherHostsSet(address netip.Addr) string { return "other_hosts_" + family(address) }

// ruleset writes one machine's nftables tables. Only checked names, numbers and addresses go into them.
// It has no rule for what the machine itself sends, so davit's way down through it stays open.
type ruleset struct {
	*planner
	table, machine string
	// tunnelsOnly keeps members and other hosts apart, but for tunnels.
	tunnelsOnly bool
	segments    []provision.Child
	publishers  []provision.Child
	members     []Child
	chains      map[string][]string
}

func (r *ruleset) add(chain, format string, args ...any) {
	r.chains[chain] = append(r.chains[chain], fmt.Sprintf(format, args...))
}

func family(address netip.Addr) string {
	if address.Is6() {
		return "ip6"
	}
	return "ip"
}

// render also reports whether there are rules that apply between the members of one network.
func (r *ruleset) render() (string, bool) {
	r.chains = map[string][]string{}
	r.addPolicies()
	r.addSegments()
	r.addPorts()
	if len(r.chains) == 0 {
		return "", false
	}
	var out strings.Builder
	fmt.Fprintf(&out, "table inet %s {\n", r.table)
	if r.tunnelsOnly {
		out.WriteString("set other_hosts_ip { type ipv4_addr; }\nset other_hosts_ip6 { type ipv6_addr; }\n")
	}
	chain := func(name, hook string) {
		fmt.Fprintf(&out, "chain %s {\n%s\n%s\n}\n", name, hook, strings.Join(r.chains[name], "\n"))
	}
	chain("policy_rules", "")
	chain("published", "")
	chain("input", "type filter hook input priority filter;")
	chain("forward", "type filter hook forward priority filter;")
	chain("prerouting", "type nat hook prerouting priority -100;")
	chain("output", "type nat hook output priority -100;")
	chain("postrouting", "type nat hook postrouting priority 100;")
	if len(r.chains["udp_zones"]) > 0 {
		chain("udp_zones", "")
		chain("raw_prerouting", "type filter hook prerouting priority raw; jump udp_zones")
		chain("raw_output", "type filter hook output priority raw; jump udp_zones")
	}
	out.WriteString("}\n")
	if len(r.chains["bridge_output"]) > 0 {
		fmt.Fprintf(&out, "table bridge %s {\n", r.table)
		chain("bridge_output", "type filter hook output priority 0;")
		out.WriteString("}\n")
	}
	return out.String(), len(r.chains["policy_rules"]) > 0
}

func (r *ruleset) addSegments() {
	if len(r.segments) == 0 {
		return
	}
	var names []string
	for _, child := range r.segments {
		names = append(names, strconv.Quote(child.ID))
	}
	bridges := "{ " + strings.Join(names, ", ") + " }"
	r.addInput(bridges)
	r.addForward(bridges)
	for _, child := range r.segments {
		r.addMasquerading(child, bridges)
		if child.Network.Type == "overlay" && !child.Network.Routed {
			// Each root is the gateway of its own members alone, so it sends nothing to its VXLAN device.
			r.add("bridge_output", "oifname %q drop", "dx"+strings.TrimPrefix(child.ID, "dv"))
		}
	}
}

const neighbourDiscovery = "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"

func (r *ruleset) addInput(bridges string) {
	if slices.ContainsFunc(r.segments, func(child provision.Child) bool { return child.Network.Tunnel }) {
		r.add("input", `udp dport %d iifname != "dw*" drop`, TunnelVXLANPort)
	}
	r.add("input", "iifname %s ip daddr 127.0.0.0/8 ct direction original drop", bridges)
	r.add("input", "iifname %s ct direction reply accept", bridges)
	r.add("input", "iifname %s meta l4proto { tcp, udp } th dport { 53, 67 } accept", bridges)
	r.add("input", "iifname %s %s accept", bridges, neighbourDiscovery)
	r.add("input", "iifname %s jump policy_rules", bridges)
}

func (r *ruleset) addForward(bridges string) {
	r.add("forward", "iifname != %s oifname != %s accept", bridges, bridges)
	r.add("forward", "ct direction reply accept")
	r.add("forward", "ct state related accept")
	r.add("forward", "%s accept", neighbourDiscovery)
	if r.tunnelsOnly {
		for _, ip := range []string{"ip", "ip6"} {
			toOtherHosts := fmt.Sprintf("iifname %s %s daddr @other_hosts_%[2]s", bridges, ip)
			// A member that is a VM may hold a tunnel's end itself.
			r.add("forward", "%s udp dport != %d-%d drop", toOtherHosts, FirstTunnelPort, FirstTunnelPort+TunnelPorts-1)
			r.add("forward", "%s meta l4proto != udp drop", toOtherHosts)
			// Accepting it here skips the published ports.
			r.add("prerouting", "%s saddr @other_hosts_%[1]s accept", ip)
		}
	}
	r.add("forward", "jump policy_rules")
	for _, child := range r.segments {
		if n := r.networks[child.Name]; !n.AllowOutbound {
			r.add("forward", "iifname %q oifname != %[1]q %s daddr != %s drop", child.ID, family(n.subnet.Addr()), r.subnets(n.subnet.Addr()))
		}
	}
	for _, child := range r.segments {
		n := r.networks[child.Name]
		ip := family(n.subnet.Addr())
		r.add("forward", "iifname %q oifname %[1]q accept", child.ID)
		if child.Network.Routed {
			r.add("forward", "%s saddr %s %[1]s daddr %[2]s accept", ip, n.subnet)
		}
		if n.AllowInbound {
			r.add("forward", "oifname %q ct status dnat accept", child.ID)
		}
		if !r.Policy.EnableNetworkIsolation {
			r.add("forward", "%s saddr %s %[1]s daddr %[2]s accept", ip, r.subnets(n.subnet.Addr()))
		}
	}
	r.add("forward", "oifname %s drop", bridges)
}

func (r *ruleset) addMasquerading(child provision.Child, bridges string) {
	subnet := child.Network.Subnet
	ip, untranslated := family(subnet.Addr()), subnet.String()
	if child.Network.Routed {
		untranslated = r.subnets(subnet.Addr())
	}
	r.add("postrouting", "%s saddr %s %[1]s daddr != %[3]s oifname != %s masquerade", ip, subnet, untranslated, bridges)
	// A reply must come back this way to have its address translated again.
	r.add("postrouting", "ct status dnat oifname %q %s saddr %s masquerade", child.ID, ip, subnet)
	if ip == "ip" {
		r.add("postrouting", "oifname %q ip saddr 127.0.0.0/8 masquerade", child.ID)
	}
}

// subnets is the set of the deployment's subnets in the family of an address.
func (r *ruleset) subnets(like netip.Addr) string {
	return set(r.ownSubnets(), family(like))
}

func (m *Model) ownSubnets() []netip.Prefix {
	var subnets []netip.Prefix
	for _, n := range m.Networks {
		if n.Type != "host" {
			subnets = append(subnets, m.networks[n.Name].subnet)
		}
	}
	return subnets
}

// set is empty where no prefix is of the family.
func set(prefixes []netip.Prefix, ip string) string {
	var items []string
	for _, prefix := range prefixes {
		if family(prefix.Addr()) == ip {
			items = appendNew(items, prefix.String())
		}
	}
	if len(items) == 0 {
		return ""
	}
	return "{ " + strings.Join(items, ", ") + " }"
}
