package topology

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/api/provision"
)

func isHostName(name string) bool {
	address, err := netip.ParseAddr(name)
	return err == nil && address.Zone() == "" || len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0
}

// CheckHost checks the spec of a Host.
func CheckHost(host provision.Host) []Problem {
	var p problems
	if host.Local == (host.SSH != nil) {
		p.refuse("spec", "required", "give either ssh or local: true")
	}
	if host.SSH != nil {
		if !isHostName(host.SSH.Address) {
			p.refuse("spec.ssh.address", "invalid-address", "%q is not a host name or an IP address; the port has a field of its own", host.SSH.Address)
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(host.SSH.HostKey)); err != nil {
			p.refuse("spec.ssh.host_key", "invalid-value", `it is not a public key such as "ssh-ed25519 AAAA..."; see /etc/ssh/ssh_host_ed25519_key.pub on the host`)
		}
	}
	if _, err := netip.ParseAddr(host.Address); host.Address != "" && err != nil {
		p.refuse("spec.address", "invalid-address", "%q is not an IP address", host.Address)
	}
	for i, image := range host.Images {
		field := item("spec.images", i)
		if slices.ContainsFunc(host.Images[:i], func(other provision.Image) bool { return other.Name == image.Name }) {
			p.refuse(field+".name", "duplicate-name", "%q is listed twice", image.Name)
		}
		switch address, err := url.Parse(image.URL); {
		case (image.Path == "") == (image.URL == ""):
			p.refuse(field, "required", "give either path or url")
		case image.Path != "":
			p.checkPath(field+".path", image.Path)
		case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil:
			p.refuse(field+".url", "invalid-value", "it must be an http or https URL without credentials")
		}
	}
	return p
}

// CheckPolicy checks the spec of a NestedProvisioningPolicy.
func CheckPolicy(policy provision.Policy) []Problem {
	var p problems
	p.checkChoice("spec.default_network_type", policy.DefaultNetworkType, "bridge overlay host vlan")
	p.checkChoice("spec.default_volume_type", policy.DefaultVolumeType, "local nfs cifs cloud host")
	return p
}

func (p *problems) checkChoice(field, value, choices string) {
	if !slices.Contains(strings.Fields(choices), value) {
		p.refuse(field, "invalid-value", "%q is not one of: %s", value, strings.ReplaceAll(choices, " ", ", "))
	}
}

// CheckSnapshot checks the spec of a VolumeSnapshot.
func CheckSnapshot(snapshot provision.Snapshot) []Problem {
	var p problems
	p.checkName("spec.name", snapshot.Name)
	if snapshot.CreatedAt+snapshot.Checksum == "" && snapshot.SizeGB == 0 {
		return p
	}
	if snapshot.CreatedAt == "" || snapshot.Checksum == "" || snapshot.SizeGB == 0 {
		p.refuse("spec", "required", "give all of created_at, size_gb and checksum to refer to an existing snapshot, or none to take a new one")
		return p
	}
	if _, err := time.Parse(time.RFC3339, snapshot.CreatedAt); err != nil {
		p.refuse("spec.created_at", "invalid-value", "%q is not a time such as 2026-01-31T12:00:00Z", snapshot.CreatedAt)
	}
	if sum, err := hex.DecodeString(strings.TrimPrefix(snapshot.Checksum, "sha256:")); err != nil || len(sum) != 32 {
		p.refuse("spec.checksum", "invalid-value", "%q is not sha256: and 64 hexadecimal digits", snapshot.Checksum)
	}
	return p
}

// CheckNetworkPolicy checks the spec of a NetworkPolicy. Names are looked up in
// deployments, unless there are none.
func CheckNetworkPolicy(policy provision.NetworkPolicy, deployments []*Model) []Problem {
	var p problems
	p.checkName("spec.name", policy.Name)
	p.checkRule("spec", policy, func(name string) bool {
		return len(deployments) == 0 || slices.ContainsFunc(deployments, func(m *Model) bool { return m.knows(name) })
	})
	return p
}

func (m *Model) knows(name string) bool {
	return m.networks[name] != nil || m.vms[name] != nil ||
		slices.ContainsFunc(m.Containers, func(c provision.Container) bool { return c.Name == name })
}

func (p *problems) checkRule(field string, rule provision.NetworkPolicy, knows func(name string) bool) {
	p.checkChoice(field+".direction", rule.Direction, "inbound outbound both")
	p.checkChoice(field+".protocol", rule.Protocol, "tcp udp icmp all")
	p.checkChoice(field+".action", rule.Action, "allow deny log")
	for _, end := range [][2]string{{".source", rule.Source}, {".destination", rule.Destination}} {
		if _, literal := readPrefix(end[1]); literal || end[1] == "" {
			continue
		}
		if strings.ContainsAny(end[1], "./:") {
			p.refuse(field+end[0], "invalid-address", "%q is not an address or a subnet", end[1])
		} else if !knows(end[1]) {
			p.refuse(field+end[0], "unknown-name", "there is no network, VM or container %q", end[1])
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
		return netip.PrefixFrom(address, address.BitLen()), true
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

// Claims remembers the ports and subnets that deployments take on the hosts of one namespace.
type Claims struct {
	ports   map[string]string
	subnets map[string][]subnetClaim
}

type subnetClaim struct {
	subnet     netip.Prefix
	deployment string
}

// Add records the claims of a model without errors, and returns those that an earlier one has made.
func (c *Claims) Add(m *Model) []Problem {
	if c.ports == nil {
		c.ports, c.subnets = map[string]string{}, map[string][]subnetClaim{}
	}
	var p problems
	for i := range m.Containers {
		container := &m.Containers[i]
		for j, port := range container.ExposePorts {
			if m.vms[container.ParentVM] != nil {
				break
			}
			if claim := portClaim(container.ParentVM, port); c.ports[claim] == "" {
				c.ports[claim] = m.ObjectName
			} else {
				p.refuse(item(item("spec.containers", i)+".expose_ports", j), "port-clash", "%s is already published by the deployment %s", claim, c.ports[claim])
			}
		}
	}
	for i := range m.Networks {
		n := m.networks[m.Networks[i].Name]
		for _, root := range m.roots(n) {
			if n.Type == "host" || m.vms[root] != nil {
				continue
			}
			if at := slices.IndexFunc(c.subnets[root], func(other subnetClaim) bool { return other.subnet.Overlaps(n.subnet) }); at >= 0 {
				other := c.subnets[root][at]
				p.refuse(item("spec.networks", i)+".subnet", "subnet-overlap", "on %s, %s overlaps %s of the deployment %s", root, n.subnet, other.subnet, other.deployment)
			} else {
				c.subnets[root] = append(c.subnets[root], subnetClaim{n.subnet, m.ObjectName})
			}
		}
	}
	return p
}
