package topology

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
)

// addPorts spreads each published port's new connections over the replicas that serve.
func (r *ruleset) addPorts() {
	backends := map[string][]netip.AddrPort{}
	for _, child := range r.publishers {
		c := child.Container
		for _, port := range c.Config.ExposePorts {
			match := portMatch(port)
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
		if strings.HasPrefix(match, "udp") {
			r.renewFlows(match, backends[match])
		}
	}
	if len(r.segments) > 0 {
		r.holdUnserved(backends)
		r.spareNameServers()
		r.add("prerouting", "ip daddr 127.0.0.0/8 accept")
		r.add("prerouting", "fib daddr type local jump published")
		r.add("output", "fib daddr type local jump published")
	}
}

// spareNameServers keeps a published port 53 from taking the questions meant for
// systemd-resolved, which the parent needs to pull images, or for the VMs' name server.
func (r *ruleset) spareNameServers() {
	r.add("output", "ip daddr 127.0.0.53 accept")
	for _, child := range r.segments {
		if address := child.Network.Address; child.Network.Dnsmasq != nil {
			r.add("prerouting", "iifname %q %s daddr %s meta l4proto { tcp, udp } th dport 53 accept", child.ID, family(address), address)
		}
	}
}

// renewFlows tracks a UDP port's flows in a zone that changes with its replicas. NAT rules see only a
// flow's first packet, so a client that never pauses would otherwise stay with a replica that has gone.
func (r *ruleset) renewFlows(match string, backends []netip.AddrPort) {
	sum := hash(fmt.Sprint(backends))
	zone := max(binary.BigEndian.Uint16(sum[:]), 1) // 0 is everyone's
	r.add("udp_zones", "%s fib daddr type local ct original zone set %d", match, zone)
}

// holdUnserved drops what comes for a port while no replica serves. A client then sends
// its first packet again, and gets through to the next replica, where a refusal would fail it.
func (r *ruleset) holdUnserved(backends map[string][]netip.AddrPort) {
	for i := range r.Containers {
		c := &r.Containers[i]
		if c.ParentVM != r.machine || r.Replicas == 0 || r.onHostNetwork(c) {
			continue
		}
		for _, port := range c.ExposePorts {
			if match := portMatch(port); len(backends[match]) == 0 {
				r.add("published", "%s drop", match)
			}
		}
	}
}

func portMatch(port provision.Port) string {
	return fmt.Sprintf("%s dport %d", port.Protocol(), port.Published())
}
