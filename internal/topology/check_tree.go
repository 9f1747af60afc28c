package topology

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxNameLength = 48
	// etcd takes 1.5 MiB, and the status needs some of that.
	maxStoredBytes = 1 << 20
	maxInstances   = 5000
	// maxEntries bounds each other list.
	maxEntries = 1000
)

func (p *problems) checkName(field, name string) {
	plain := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' }
	odd := func(r rune) bool { return !plain(r) && r != '-' && r != '_' }
	doubled := strings.Contains(strings.ReplaceAll(name, "_", "-"), "--")
	if name == "" || doubled || len(name) > maxNameLength || strings.ContainsFunc(name, odd) || !plain(rune(name[0])) || !plain(rune(name[len(name)-1])) {
		p.refuse(field, "invalid-name",
			"%q must be 1 to %d letters and digits, with single hyphens or underscores between them", name, maxNameLength)
	}
}

// checkNames also builds the indexes. Hosts, VMs and containers share their names, as host names do.
func (m *Model) checkNames() {
	seen := map[string]string{}
	claim := func(space, field, name string) bool {
		key := space + "/" + strings.ToLower(name)
		if first, taken := seen[key]; taken {
			m.refuse(field, "duplicate-name", "%q is already the name at %s", name, first)
			return false
		}
		seen[key] = field
		return true
	}
	named := func(space, list string, index int, name string) bool {
		field := item(list, index) + ".name"
		m.checkName(field, name)
		return claim(space, field, name)
	}
	if len(m.ParentVMs) == 0 && len(m.Networks)+len(m.Volumes) > 0 {
		m.refuse("spec.parent_vms", "required", "name at least one Host")
	}
	for i, host := range m.ParentVMs {
		if len(validation.IsDNS1123Subdomain(host)) > 0 {
			m.refuse(item("spec.parent_vms", i), "invalid-name",
				"%q cannot be the name of a Host: use lower-case letters, digits, hyphens and dots", host)
		}
		claim("machine", item("spec.parent_vms", i), host)
	}
	for i := range m.Networks {
		if n := &m.Networks[i]; named("network", "spec.networks", i, n.Name) {
			m.networks[n.Name] = &network{Network: n}
		}
	}
	for i := range m.Volumes {
		if v := &m.Volumes[i]; named("volume", "spec.volumes", i, v.Name) {
			m.volumes[v.Name] = v
		}
	}
	for i := range m.NestedVMs {
		if vm := &m.NestedVMs[i]; named("machine", "spec.nested_vms", i, vm.Name) {
			m.vms[vm.Name] = vm
		}
	}
	for i := range m.Containers {
		named("machine", "spec.containers", i, m.Containers[i].Name)
	}
}

// checkParents reports whether every VM and container leads up to a host.
func (m *Model) checkParents() bool {
	before := len(m.problems)
	known := func(list string, index int, parent string) {
		if m.vms[parent] == nil && !slices.Contains(m.ParentVMs, parent) {
			m.refuse(item(list, index)+".parent_vm", "unknown-parent", "%q is neither in parent_vms nor the name of a VM", parent)
		}
	}
	// Each VM is walked once: a walk stops at any VM that an earlier one has passed.
	walked := map[string]bool{}
	for i, vm := range m.NestedVMs {
		known("spec.nested_vms", i, vm.ParentVM)
		var path []string
		name := vm.Name
		for ; m.vms[name] != nil && !walked[name]; name = m.vms[name].ParentVM {
			walked[name] = true
			path = append(path, name)
		}
		if start := slices.Index(path, name); start >= 0 {
			m.refuse(item("spec.nested_vms", i)+".parent_vm", "parent-cycle",
				"the parents form a cycle: %s -> %s", strings.Join(path[start:], " -> "), name)
		}
	}
	for i := range m.Containers {
		known("spec.containers", i, m.Containers[i].ParentVM)
	}
	return len(m.problems) == before
}

func (m *Model) checkSize(content map[string]any) {
	if stored, err := json.Marshal(content); err == nil && len(stored) > maxStoredBytes {
		m.refuse("spec", "too-large", "the deployment takes %d bytes, and at most %d can be stored; split it", len(stored), maxStoredBytes)
	}
	rules := 0
	for _, n := range m.Networks {
		rules += len(n.Rules)
	}
	for _, list := range []struct {
		field, what string
		count, most int
	}{
		{"containers", "containers, replicas counted,", len(m.Containers) * max(m.Replicas, 1), maxInstances},
		{"parent_vms", "hosts", len(m.ParentVMs), maxEntries},
		{"nested_vms", "VMs", len(m.NestedVMs), maxEntries},
		{"volumes", "volumes", len(m.Volumes), maxEntries},
		{"networks", "networks", len(m.Networks), maxEntries},
		{"networks", "rules", rules, maxEntries},
	} {
		if list.count > list.most {
			m.refuse("spec."+list.field, "too-large", "%d %s are more than the %d of one deployment; split it", list.count, list.what, list.most)
		}
	}
}

// load is what the direct children of a machine take from it.
type load struct{ vms, containers, millicores, memory, disk int }

func (m *Model) checkCapacity() {
	loads := map[string]*load{}
	add := func(field, parent string, more load, cpuField string, largest int) {
		if loads[parent] == nil {
			loads[parent] = &load{}
		}
		was := *loads[parent]
		now := load{was.vms + more.vms, was.containers + more.containers, was.millicores + more.millicores, was.memory + more.memory, was.disk + more.disk}
		*loads[parent] = now
		// Only the child that crosses a limit is blamed.
		if limit := m.Policy.MaxVMsPerParent; was.vms <= limit && now.vms > limit {
			m.refuse(field+".parent_vm", "policy-limit", "%s would hold more than the %d VMs of the policy's max_vms_per_parent", parent, limit)
		}
		if limit := m.Policy.MaxContainersPerVM; was.containers <= limit && now.containers > limit {
			m.refuse(field+".parent_vm", "policy-limit",
				"%s would hold more than the %d containers of the policy's max_containers_per_vm", parent, limit)
		}
		vm := m.vms[parent]
		if vm == nil {
			return
		}
		if limit := vm.CPU * 1000; largest > limit {
			m.refuse(field+cpuField, "outgrows-parent", "it needs %d millicores, and its parent %s has %d CPUs", largest, parent, vm.CPU)
		} else if was.millicores <= limit && now.millicores > limit {
			m.warn(field+cpuField, "cpu-overcommitted",
				"the children of %s may use %d millicores together, and it has %d CPUs", parent, now.millicores, vm.CPU)
		}
		if was.memory <= vm.MemoryMB && now.memory > vm.MemoryMB {
			m.refuse(field+".memory_mb", "outgrows-parent",
				"the children of %s need %d MiB together, and it has %d", parent, now.memory, vm.MemoryMB)
		}
		if was.disk <= vm.DiskGB && now.disk > vm.DiskGB {
			m.refuse(field+".disk_gb", "outgrows-parent",
				"the children of %s need %d GiB of disk together, and it has %d", parent, now.disk, vm.DiskGB)
		}
	}
	for i := range m.NestedVMs {
		vm, field := &m.NestedVMs[i], item("spec.nested_vms", i)
		add(field, vm.ParentVM, load{vms: 1, millicores: vm.CPU * 1000, memory: vm.MemoryMB, disk: vm.DiskGB}, ".cpu", vm.CPU*1000)
		if depth := len(m.lineage(vm.Name)) - 1; depth > m.Policy.MaxNestingDepth {
			m.refuse(field+".parent_vm", "policy-limit",
				"%s is at depth %d, and the policy's max_nesting_depth is %d", vm.Name, depth, m.Policy.MaxNestingDepth)
		}
		if parent := m.vms[vm.ParentVM]; parent != nil && !parent.NestedVirt {
			m.refuse(field+".parent_vm", "nested-virt", "%s has nested_virt off, so it cannot hold a VM", parent.Name)
		}
	}
	for i := range m.Containers {
		c := &m.Containers[i]
		each := load{containers: m.Replicas, millicores: c.CPUMillicores * m.Replicas, memory: c.MemoryMB * m.Replicas}
		if c.LimitsDisk() {
			each.disk = c.DiskGB * m.Replicas
		}
		add(item("spec.containers", i), c.ParentVM, each, ".cpu_millicores", c.CPUMillicores)
	}
}
