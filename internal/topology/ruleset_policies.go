package topology

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"davit.dev/davit/api/provision"
)

// scopedRule is a rule, and the subnets that are its inside.
type scopedRule struct {
	provision.NetworkPolicy
	inside []netip.Prefix
}

func (r *ruleset) addPolicies() {
	if len(r.segments) == 0 {
		return
	}
	var rules []scopedRule
	for _, name := range slices.Sorted(maps.Keys(r.around.NetworkPolicies)) {
		rules = append(rules, scopedRule{r.around.NetworkPolicies[name], r.ownSubnets()})
	}
	for _, n := range r.Networks {
		for _, fields := range n.Rules {
			rule, _ := new(problems).readRule("", fields) // checked when the model was read
			rules = append(rules, scopedRule{rule, []netip.Prefix{r.networks[n.Name].subnet}})
		}
	}
	ties := []string{"log", "deny", "allow"}
	slices.SortStableFunc(rules, func(a, b scopedRule) int {
		return cmp.Or(b.Priority-a.Priority, slices.Index(ties, a.Action)-slices.Index(ties, b.Action))
	})
	for _, rule := range rules {
		r.addRule(rule, "ip")
		r.addRule(rule, "ip6")
	}
}

func (r *ruleset) addRule(rule scopedRule, ip string) {
	inside := set(rule.inside, ip)
	if inside == "" {
		return
	}
	match := ""
	for _, end := range [][2]string{{"saddr", rule.Source}, {"daddr", rule.Destination}} {
		if end[1] == "" {
			continue
		}
		addresses := set(r.resolve(end[1]), ip)
		if addresses == "" {
			return // it is about another deployment, or the other family
		}
		match += fmt.Sprintf(" %s %s %s", ip, end[0], addresses)
	}
	switch {
	case rule.Protocol == "icmp":
		match += " meta l4proto { icmp, icmpv6 }" // unlike ipv6-icmp, this needs no /etc/protocols
	case rule.Protocol != "all":
		match += " meta l4proto " + rule.Protocol
	case rule.PortRange != "":
		match += " meta l4proto { tcp, udp }"
	}
	if ports, _ := readPortRange(rule.PortRange); ports != "" {
		match += " th dport " + ports
	}
	action := map[string]string{
		"allow": "accept", "deny": "drop",
		"log": fmt.Sprintf("ct state new limit rate 10/second log prefix %q", "davit "+rule.Name+": "),
	}[rule.Action]
	if rule.Direction != "outbound" {
		r.add("policy_rules", "%s daddr %s%s counter %s", ip, inside, match, action)
	}
	switch rule.Direction {
	case "outbound":
		r.add("policy_rules", "%s saddr %s%s counter %s", ip, inside, match, action)
	case "both":
		r.add("policy_rules", "%s saddr %s %[1]s daddr != %[2]s%s counter %s", ip, inside, match, action)
	}
}

func (r *ruleset) resolve(end string) []netip.Prefix {
	if prefix, literal := readPrefix(end); literal {
		return []netip.Prefix{prefix}
	}
	if count, _ := r.meanings(end); count != 1 {
		return nil // an ambiguous name is refused in the policy's status
	}
	if n := r.networks[end]; n != nil {
		return []netip.Prefix{n.subnet}
	}
	var prefixes []netip.Prefix
	for _, member := range r.members {
		if member.Spec.Name != end {
			continue
		}
		for _, link := range Links(&member.Spec) {
			prefixes = append(prefixes, netip.PrefixFrom(link.Address.Addr(), link.Address.Addr().BitLen()))
		}
	}
	return prefixes
}
