package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/api/provision"
)

// CheckNetworkPolicy checks the spec of a NetworkPolicy. Names are looked up in
// deployments, unless there are none.
func CheckNetworkPolicy(policy provision.NetworkPolicy, deployments []*Model) []Problem {
	var p problems
	p.checkName("spec.name", policy.Name)
	p.checkRule("spec", policy, deployments)
	return p
}

// meanings counts what a name in a rule could stand for, and says whether any of it is out of the firewall's sight.
func (m *Model) meanings(name string) (count int, unfiltered bool) {
	if n := m.networks[name]; n != nil {
		count, unfiltered = 1, n.Type == "host"
	}
	for _, member := range m.members {
		if member.name == name {
			count++
			unfiltered = unfiltered || slices.ContainsFunc(member.networks, m.isHostNetwork)
		}
	}
	return count, unfiltered
}

// checkEnd narrows deployments to those that have a name.
func (p *problems) checkEnd(field, name string, deployments []*Model) []*Model {
	var having []*Model
	for _, m := range deployments {
		count, unfiltered := m.meanings(name)
		if count > 1 {
			p.refuse(field, "ambiguous-name", "%q is both a network and a VM or container; rename one, or give an address", name)
		} else if unfiltered {
			p.refuse(field, "not-applicable", "%q is on a host network, where davit enforces no rules", name)
		}
		if count > 0 {
			having = append(having, m)
		}
	}
	if len(deployments) > 0 && len(having) == 0 {
		p.refuse(field, "unknown-name", "no deployment has a network, VM or container %q together with the rule's other names", name)
	}
	return having
}

func (p *problems) checkRule(field string, rule provision.NetworkPolicy, deployments []*Model) {
	p.checkChoice(field+".direction", rule.Direction, "inbound outbound both")
	p.checkChoice(field+".protocol", rule.Protocol, "tcp udp icmp all")
	p.checkChoice(field+".action", rule.Action, "allow deny log")
	for _, end := range [][2]string{{".source", rule.Source}, {".destination", rule.Destination}} {
		if _, literal := readPrefix(end[1]); literal || end[1] == "" {
			continue
		}
		if strings.ContainsAny(end[1], "./:") {
			p.refuse(field+end[0], "invalid-address", "%q is not an address or a subnet", end[1])
		} else {
			deployments = p.checkEnd(field+end[0], end[1], deployments)
		}
	}
	if _, err := readPortRange(rule.PortRange); err != nil {
		p.refuse(field+".port_range", "invalid-value", "%v", err)
	} else if rule.PortRange != "" && rule.Protocol == "icmp" {
		p.refuse(field+".port_range", "not-applicable", "icmp has no ports")
	}
}

// readRule reads one of a network's rules, whose values are all strings.
func (p *problems) readRule(field string, rule map[string]string) (provision.NetworkPolicy, bool) {
	priority, err := strconv.Atoi(cmp.Or(rule["priority"], "100"))
	if err != nil || priority < 0 {
		p.refuse(field+".priority", "invalid-value", "%q is not a whole number of 0 or more", rule["priority"])
		return provision.NetworkPolicy{}, false
	}
	if rule["name"] != "" {
		p.checkName(field+".name", rule["name"])
	}
	return provision.NetworkPolicy{
		Name: cmp.Or(rule["name"], "rule"), Direction: cmp.Or(rule["direction"], "both"), Protocol: cmp.Or(rule["protocol"], "all"),
		Source: rule["source"], Destination: rule["destination"], PortRange: rule["port_range"],
		Action: cmp.Or(rule["action"], "allow"), Priority: priority,
	}, true
}

func readPrefix(value string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(value); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), true
	}
	prefix, err := netip.ParsePrefix(value)
	return prefix.Masked(), err == nil
}

// readPortRange returns the range as nftables spells it.
func readPortRange(value string) (string, error) {
	if value == "" {
		return "", nil
	}
	from, to, isRange := strings.Cut(value, "-")
	if !isRange {
		to = from
	}
	first, firstErr := readPort(from)
	last, lastErr := readPort(to)
	switch {
	case firstErr != nil || lastErr != nil || last < first:
		return "", fmt.Errorf("%q is not a port, or a range such as 8000-8080", value)
	case first == last:
		return strconv.Itoa(first), nil
	}
	return fmt.Sprintf("%d-%d", first, last), nil
}
