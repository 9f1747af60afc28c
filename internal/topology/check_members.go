package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
)

func totalDisk(vm *provision.VM) int {
	total := vm.DiskGB
	for _, disk := range vm.ExtraDisks {
		total += disk.SizeGB
	}
	return total
}

// DiskID tells the extra disk at an index from the others.
func DiskID(vm *provision.VM, index int) int { return cmp.Or(vm.ExtraDisks[index].ID, index+1) }

func (m *Model) checkVMs() {
	statics := map[netip.Addr]string{}
	for i := range m.NestedVMs {
		vm, field := &m.NestedVMs[i], item("spec.nested_vms", i)
		for _, limit := range []struct {
			field, policy string
			value, most   int
		}{
			{"cpu", "max_cpu_per_vm", vm.CPU, m.Policy.MaxCPUPerVM},
			{"memory_mb", "max_memory_per_vm", vm.MemoryMB, m.Policy.MaxMemoryPerVM},
			{"disk_gb", "max_disk_per_vm", totalDisk(vm), m.Policy.MaxDiskPerVM},
		} {
			if limit.value > limit.most {
				m.refuse(field+"."+limit.field, "policy-limit", "%d is more than the %d of the policy's %s", limit.value, limit.most, limit.policy)
			}
		}
		if vm.FromGoldenImage != "" && vm.BaseImage != provision.DefaultBaseImage {
			m.refuse(field+".from_golden_image", "invalid-value", "give base_image or from_golden_image, not both")
		}
		if vm.Image() == "" || strings.ContainsAny(vm.Image(), " \t\r\n") {
			m.refuse(field+".base_image", "invalid-name", "%q cannot be the name of an image", vm.Image())
		}
		if len(vm.Networks) == 0 {
			m.refuse(field+".networks", "required", "a VM needs a network, over which davit reaches it")
		}
		m.checkStaticIP(field, vm, m.checkJoins(field+".networks", vm.Networks), statics)
		m.checkAddresses(field+".dns", vm.DNS)
		targets := map[string]bool{}
		for j, name := range vm.Volumes {
			m.checkMount(item(field+".volumes", j), provision.Mount{Name: name}, targets)
		}
		for j := range vm.ExtraDisks {
			for k := range j {
				if DiskID(vm, j) == DiskID(vm, k) {
					m.refuse(item(field+".extra_disks", j), "duplicate-name", "the id %d is already that of extra_disks[%d]", DiskID(vm, j), k)
				}
			}
		}
	}
}

func (m *Model) checkStaticIP(field string, vm *provision.VM, joined []*network, statics map[netip.Addr]string) {
	field += ".static_ip"
	for _, n := range joined {
		if n.Type == "host" && n.subnet.IsValid() && !m.staticAddress(vm.Name, n).IsValid() {
			m.refuse(field, "required", "a VM on the host network %s needs a static_ip in %s", n.Name, n.subnet)
		}
	}
	if vm.StaticIP == "" {
		return
	}
	address, err := netip.ParseAddr(vm.StaticIP)
	if err != nil {
		m.refuse(field, "invalid-address", "%q is not an IP address", vm.StaticIP)
		return
	}
	if slices.ContainsFunc(joined, func(n *network) bool { return !n.subnet.IsValid() }) || len(joined) == 0 {
		return // the network has its own finding
	}
	switch at := slices.IndexFunc(joined, func(n *network) bool { return n.holds(address) }); {
	case at < 0:
		m.refuse(field, "outside-subnet", "%s is not a usable address of any of the VM's networks", address)
	case address == joined[at].gateway:
		m.refuse(field, "address-clash", "%s is the gateway of the network %s", address, joined[at].Name)
	case joined[at].inRange(address):
		m.refuse(field, "inside-dhcp-range", "%s is inside the DHCP range %s to %s", address, joined[at].first, joined[at].last)
	case statics[address] != "":
		m.refuse(field, "address-clash", "%s is already the address of %s", address, statics[address])
	default:
		statics[address] = vm.Name
	}
}

func (m *Model) checkMount(field string, mount provision.Mount, targets map[string]bool) {
	v := m.volumes[mount.Name]
	if v == nil {
		m.refuse(field, "unknown-volume", "there is no volume %q", mount.Name)
		return
	}
	if mount.MountPath != "" {
		m.checkMountPath(field+".mount_path", mount.MountPath)
	}
	if !slices.Contains([]string{"", "true", "false"}, mount.Readonly) {
		m.refuse(field+".readonly", "invalid-value", `%q is neither "true" nor "false"`, mount.Readonly)
	} else if mount.Readonly == "false" && v.Readonly {
		m.refuse(field+".readonly", "invalid-value", "the volume %s is read-only", v.Name)
	}
	target := path.Clean(cmp.Or(mount.MountPath, v.MountPath))
	if targets[target] {
		m.refuse(field, "mount-clash", "something else is already mounted at %s", target)
	}
	targets[target] = true
}

func (m *Model) checkContainers() {
	published := map[string]string{}
	references := map[[2]string]error{}
	for i := range m.Containers {
		c, field := &m.Containers[i], item("spec.containers", i)
		image := [2]string{c.Image, c.Tag}
		if _, seen := references[image]; !seen {
			_, references[image] = ImageReference(c.Image, c.Tag)
		}
		if err := references[image]; err != nil {
			m.refuse(field+".image", "invalid-value", "%v", err)
		}
		m.checkJoins(field+".networks", c.Networks)
		if m.onHostNetwork(c) && len(c.Networks) > 1 {
			m.refuse(field+".networks", "invalid-value", "a container on a host network can join no other")
		}
		for name, value := range c.Environment {
			if name == "" || strings.ContainsAny(name, "=\x00 \t\r\n") || strings.ContainsRune(value, 0) {
				m.refuse(field+".environment", "invalid-value", "%q cannot be set: a name holds no = or space, and nothing holds a NUL", name)
			}
		}
		if len(c.Volumes) > 0 {
			targets := map[string]bool{"/tmp": c.Tmpfs != 0, "/etc/hosts": true, "/etc/resolv.conf": true}
			for j, mount := range c.Volumes {
				m.checkMount(item(field+".volumes", j), mount, targets)
			}
		}
		if _, key, err := ReadHealthCheck(c.HealthCheck, m.HealthCheckInterval); err != nil {
			m.refuse(strings.TrimSuffix(field+".health_check."+key, "."), "invalid-value", "%v", err)
		} else if c.HealthCheck != nil && c.HealthCheck.Port != "" && len(m.joins(c)) == 0 {
			m.refuse(field+".health_check.port", "required", "a port can be checked only on a network, and the deployment has none")
		}
		for j, port := range c.ExposePorts {
			m.checkPort(item(field+".expose_ports", j), c, port, published)
		}
	}
}

func portClaim(parent string, port provision.Port) string {
	return fmt.Sprintf("port %d/%s of %s", port.Published(), port.Protocol(), parent)
}

func (m *Model) checkPort(field string, c *provision.Container, port provision.Port, published map[string]string) {
	sshPort := 22
	if ssh := m.around.Hosts[c.ParentVM].SSH; ssh != nil {
		sshPort = cmp.Or(ssh.Port, sshPort)
	}
	isOverlay := func(n provision.Network) bool { return n.Type == "overlay" }
	switch claim := portClaim(c.ParentVM, port); {
	case len(m.joins(c)) == 0:
		m.refuse(field, "required", "a port can be published only from a network, and the deployment has none")
	case port.Published() == sshPort && port.UDP == 0:
		m.refuse(field, "port-clash", "%s is its SSH server's, through which davit reaches it", claim)
	case port.Published() == VXLANPort && port.UDP == 1 && slices.ContainsFunc(m.Networks, isOverlay):
		m.refuse(field, "port-clash", "%s carries the overlay networks", claim)
	case published[claim] != "":
		m.refuse(field, "port-clash", "%s is already published by %s", claim, published[claim])
	case m.onHostNetwork(c) && port.Published() != port.Container:
		m.refuse(field+".host", "not-applicable", "a container on a host network listens on the parent itself, so its port cannot be mapped")
	case m.onHostNetwork(c) && m.Replicas > 1:
		m.refuse(field, "port-clash", "%d replicas on a host network would all listen on %s", m.Replicas, claim)
	default:
		published[claim] = c.Name
	}
}
