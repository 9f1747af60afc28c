package topology

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
)

// TunnelVXLANPort carries overlays inside WireGuard, and takes nothing from elsewhere.
const TunnelVXLANPort = 4791

// ruleset writes one machine's nftables tables. Only checked names, numbers and addresses go into them.
// It has no rule for what the machine itself sends, so davit's way down through it stays open.
type ruleset struct {
	*planner
	table      string
	segments   []provision.Child
	publishers []provision.Child
	members    []Child
	chains     map[string][]string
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
		names = append(names, `"`+child.ID+`"`)
	}
	bridges := "{ " + strings.Join(names, ", ") + " }"
	const neighbours = "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"
	r.add("input", "iifname %s ip daddr 127.0.0.0/8 ct direction original drop", bridges)
	r.add("input", "iifname %s ct direction reply accept", bridges)
	r.add("input", "iifname %s meta l4proto { tcp, udp } th dport { 53, 67 } accept", bridges)
	r.add("input", "iifname %s %s accept", bridges, neighbours)
	r.add("input", "iifname %s jump policy_rules", bridges)
	r.add("forward", "iifname != %s oifname != %s accept", bridges, bridges)
	r.add("forward", "ct direction reply accept")
	r.add("forward", "ct state related accept")
	r.add("forward", "%s accept", neighbours)
	r.add("forward", "jump policy_rules")

	var verdicts []string
	for _, child := range r.segments {
		n, segment, bridge := r.networks[child.Name], child.Network, child.ID
		ip, ours := family(n.subnet.Addr()), r.subnets(n.subnet.Addr())
		r.add("forward", "iifname %q oifname %[1]q accept", bridge)
		if segment.Routed {
			r.add("forward", "%s saddr %s %[1]s daddr %[2]s accept", ip, n.subnet)
			r.add("postrouting", "%s saddr %s %[1]s daddr != %[3]s oifname != %s masquerade", ip, n.subnet, ours, bridges)
		} else {
			r.add("postrouting", "%s saddr %s %[1]s daddr != %[2]s oifname != %[3]s masquerade", ip, n.subnet, bridges)
		}
		// A reply must come back this way to have its address translated again.
		r.add("postrouting", "ct status dnat oifname %q %s saddr %s masquerade", bridge, ip, n.subnet)
		if ip == "ip" {
			r.add("postrouting", "oifname %q ip saddr 127.0.0.0/8 masquerade", bridge)
		}
		if n.AllowInbound {
			r.add("forward", "oifname %q ct status dnat accept", bridge)
		}
		if !r.Policy.EnableNetworkIsolation {
			r.add("forward", "%s saddr %s %[1]s daddr %[2]s accept", ip, ours)
		}
		if !n.AllowOutbound {
			r.chains["forward"] = slices.Insert(r.chains["forward"], slices.Index(r.chains["forward"], "jump policy_rules")+1,
				fmt.Sprintf("iifname %q oifname != %[1]q %s daddr != %s drop", bridge, ip, ours))
		}
		verdicts = append(verdicts, fmt.Sprintf("oifname %q drop", bridge))
		if segment.Type == "overlay" && !segment.Routed {
			// Each root is the gateway of its own members alone.
			r.add("bridge_output", "oifname %q drop", TrunkName(bridge))
		}
		if segment.Tunnel {
			r.chains["input"] = slices.Insert(r.chains["input"], 0, fmt.Sprintf(`udp dport %d iifname != "dw*" drop`, TunnelVXLANPort))
		}
	}
	r.chains["forward"] = append(r.chains["forward"], verdicts...)
}

// TrunkName is the VXLAN or VLAN device of a bridge.
func TrunkName(bridge string) string { return "dx" + bridge[2:] }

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

// addPorts spreads each published port's new connections over the replicas that serve.
func (r *ruleset) addPorts() {
	backends := map[string][]netip.AddrPort{}
	for _, child := range r.publishers {
		c := child.Container
		for _, port := range c.Config.ExposePorts {
			match := fmt.Sprintf("%s dport %d", port.Protocol(), port.Published())
			if !c.HostNetwork {
				backends[match] = append(backends[match], netip.AddrPortFrom(c.Links[0].Address.Addr(), uint16(port.Container)))
			} else if !r.networks[r.joins(&c.Config)[0]].AllowInbound {
				r.add("input", `iifname != "lo" %s ct direction original drop`, match)
			}
		}
	}
	for _, match := range slices.Sorted(maps.Keys(backends)) {
		for i, backend := range backends[match] {
			turn := ""
			if left := len(backends[match]) - i; left > 1 {
				turn = fmt.Sprintf("numgen inc mod %d == 0 ", left)
			}
			r.add("published", "%s %sdnat %s to %s", match, turn, family(backend.Addr()), backend)
		}
	}
	if len(r.segments) > 0 {
		r.add("prerouting", "ip daddr 127.0.0.0/8 accept")
		r.add("prerouting", "fib daddr type local jump published")
		r.add("output", "fib daddr type local jump published")
	}
}
