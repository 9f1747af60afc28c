package topology

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"davit.dev/davit/api/provision"
)

// Tree draws a MultiTierDeployment's hosts, VMs and containers with their
// addresses, and is empty for any other kind. Where content has the status of
// the live object, members keep the addresses that they have.
func Tree(content map[string]any) (string, error) {
	if !isDeployment(content) {
		return "", nil
	}
	m, err := readWithoutLimits(content)
	if err != nil {
		return "", err
	}
	status, err := provision.Decode[struct{ Moved map[string]netip.Addr }](content["status"])
	if err != nil {
		return "", err
	}
	plan, err := m.plan(nil, status.Moved)
	if err != nil {
		return "", err
	}
	below := map[string][]*provision.Child{}
	for _, child := range plan.Children {
		if child.Spec.VM != nil || child.Spec.Container != nil {
			below[child.Spec.Parent.Machine()] = append(below[child.Spec.Parent.Machine()], &child.Spec)
		}
	}
	var out strings.Builder
	var draw func(machine, indent string)
	draw = func(machine, indent string) {
		for i, child := range below[machine] {
			branch, deeper := "├── ", "│   "
			if i == len(below[machine])-1 {
				branch, deeper = "└── ", "    "
			}
			out.WriteString(indent + branch + describe(child) + "\n")
			if child.VM != nil {
				draw(child.Name, indent+deeper)
			}
		}
	}
	for _, host := range m.ParentVMs {
		out.WriteString("host " + host + "\n")
		draw(host, "")
	}
	return out.String(), nil
}

func describe(child *provision.Child) string {
	parts := []string{"vm " + child.Name}
	if child.Container != nil {
		parts[0] = "container " + child.Name
	}
	for _, link := range Links(child) {
		parts = append(parts, fmt.Sprintf("%s (%s)", link.Address.Addr(), link.Network))
	}
	if c := child.Container; c != nil {
		if c.HostNetwork {
			parts = append(parts, "(the parent's network)")
		}
		for _, port := range c.Config.ExposePorts {
			parts = append(parts, fmt.Sprintf("%d->%d/%s", port.Published(), port.Container, port.Protocol()))
		}
	}
	return strings.Join(parts, "  ")
}

func readWithoutLimits(content map[string]any) (*Model, error) {
	// The namespace's policy is not known here, and has had its say in the check.
	const plenty = 1 << 30
	m, found, err := Read(content, Surroundings{Policy: &provision.Policy{
		MaxNestingDepth: plenty, MaxVMsPerParent: plenty, MaxContainersPerVM: plenty,
		MaxCPUPerVM: plenty, MaxMemoryPerVM: plenty, MaxDiskPerVM: plenty,
		EnableIPv6: true, EnableVLANTagging: true, DefaultNetworkType: "bridge", DefaultVolumeType: "local",
	}})
	if err != nil {
		return nil, err
	}
	if lines := Errors(found); len(lines) > 0 {
		return nil, errors.New(lines[0])
	}
	return m, nil
}
