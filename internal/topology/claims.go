package topology

import (
	"net/netip"
	"slices"
)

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
				p.refuse(item(item("spec.containers", i)+".expose_ports", j), "port-clash",
					"%s is already published by the deployment %s", claim, c.ports[claim])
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
				p.refuse(item("spec.networks", i)+".subnet", "subnet-overlap",
					"on %s, %s overlaps %s of the deployment %s", root, n.subnet, other.subnet, other.deployment)
			} else {
				c.subnets[root] = append(c.subnets[root], subnetClaim{n.subnet, m.ObjectName})
			}
		}
	}
	return p
}
