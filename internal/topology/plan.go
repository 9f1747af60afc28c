package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/api/provision"
)

// Child is an object that a deployment owns.
type Child struct {
	provision.Ref
	Spec provision.Child
}

// Observed is a child as the cluster has it.
type Observed struct {
	Child
	// Ready is about the present spec. Working may be about an earlier one, and Proven says that it ever worked.
	Ready, Working, Proven, Deleting bool
	// ReadyFor is how long it has been working.
	ReadyFor time.Duration
}

// Plan is what a deployment should own now.
type Plan struct {
	// Children come after those that they share a parent with and need.
	Children []Child
	// Pending describes each container whose rollout has further steps.
	Pending []string
	// Unenforced lists the defaults that have no effect.
	Unenforced []string
	// Moved holds the addresses that cannot be told from names alone.
	Moved map[string]netip.Addr
}

type planner struct {
	*Model
	book     *addressBook
	observed map[provision.Ref]Observed
	children map[provision.Ref]*provision.Child
	// serving holds the containers that get traffic.
	serving map[provision.Ref]bool
	err     error
}

// Plan decides the next state of the children from their present one. It fails
// for want of addresses, or of consent to move a VM.
func (m *Model) Plan(observed []Observed) (*Plan, error) {
	held := map[string]netip.Addr{}
	for _, child := range observed {
		if vm := m.vms[child.Spec.Name]; vm != nil && child.Spec.VM != nil && !child.Deleting && child.Ref != m.vmRef(vm) && !m.mayRecreate(vm) {
			return nil, fmt.Errorf("moving the VM %s to %s replaces its root disk; apply with --recreate", vm.Name, vm.ParentVM)
		}
		if segment := child.Spec.Network; segment != nil && segment.Type == "vlan" && !segment.Routed {
			held[addressKey("@"+child.Spec.Parent.Machine(), child.Spec.Name)] = segment.Address
		}
		for _, link := range Links(&child.Spec) {
			held[addressKey(holder(&child.Spec), link.Network)] = link.Address.Addr()
		}
	}
	return m.plan(observed, held)
}

func (m *Model) plan(observed []Observed, held map[string]netip.Addr) (*Plan, error) {
	p := &planner{
		Model: m, book: m.newAddressBook(held),
		observed: map[provision.Ref]Observed{}, children: map[provision.Ref]*provision.Child{}, serving: map[provision.Ref]bool{},
	}
	instances := map[string][]Observed{}
	for _, child := range observed {
		p.observed[child.Ref] = child
		if child.Spec.Container != nil {
			instances[child.Spec.Name] = append(instances[child.Spec.Name], child)
		}
	}
	for i := range m.NestedVMs {
		p.planVM(&m.NestedVMs[i])
	}
	wanted := make([][]Child, len(m.Containers))
	for i := range m.Containers {
		wanted[i] = p.instances(&m.Containers[i])
	}
	for i := range m.Networks {
		for _, root := range m.roots(m.networks[m.Networks[i].Name]) {
			p.segment(m.networks[m.Networks[i].Name], root)
		}
	}
	for i := range m.Volumes {
		if v := &m.Volumes[i]; len(m.mounters[v.Name]) == 0 {
			p.storage(v, m.home(v))
		}
	}
	plan := &Plan{Unenforced: m.unenforced(), Moved: p.book.moved}
	for i := range m.Containers {
		c := &m.Containers[i]
		if pending := p.roll(c, wanted[i], instances[c.Name]); pending != "" {
			plan.Pending = append(plan.Pending, fmt.Sprintf("container %s: %s", c.Name, pending))
		}
	}
	members := p.sorted(provision.KindVM, provision.KindContainer)
	p.connect(members)
	p.addNeighbours(members)
	p.filter(members)
	plan.Children = p.sorted(provision.KindVolume, provision.KindNetwork, provision.KindFirewall, provision.KindVM, provision.KindContainer)
	return plan, p.err
}

func (p *planner) sorted(kinds ...string) []Child {
	var children []Child
	for ref := range p.children {
		if slices.Contains(kinds, ref.Kind) {
			children = append(children, Child{ref, *p.children[ref]})
		}
	}
	slices.SortFunc(children, func(a, b Child) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return children
}

// ref is readable where names allow it, and unique in any case.
func (m *Model) ref(kind string, names ...string) provision.Ref {
	readable := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(m.ObjectName + "-" + strings.Join(names, "-")))
	return provision.Ref{Kind: kind, Name: readable[:min(len(readable), 200)] + "-" + digest(6, append(names, m.Owner)...)}
}

// child starts the spec of a child, which needs its parent if that is a VM.
func (p *planner) child(name, id, parent string) *provision.Child {
	child := &provision.Child{Owner: p.Owner, Deployment: p.ObjectName, Name: name, ID: id, Parent: p.route(parent)}
	if p.vms[parent] != nil {
		child.Needs = []provision.Ref{p.vmRef(p.vms[parent])}
	}
	return child
}

func (p *planner) route(machine string) provision.Route {
	lineage := p.lineage(machine)
	route := provision.Route{Host: lineage[0]}
	for _, name := range lineage[1:] {
		route.VMs = append(route.VMs, provision.Hop{Name: name, Address: p.address(name, p.networks[p.vms[name].Networks[0]])})
	}
	return route
}

func (p *planner) address(holder string, n *network) netip.Addr {
	address, err := p.book.address(holder, n, p.staticAddress(holder, n).IsValid())
	p.err = cmp.Or(p.err, err)
	return address
}

// Links lists the connections of a VM or container.
func Links(child *provision.Child) []provision.Link {
	switch {
	case child.VM != nil:
		return child.VM.Links
	case child.Container != nil:
		return child.Container.Links
	}
	return nil
}

// holder is the name under which a VM or container has its addresses.
func holder(child *provision.Child) string {
	if c := child.Container; c != nil {
		return fmt.Sprintf("%s.%s.%d", child.Name, c.Revision, c.Replica)
	}
	return child.Name
}

func (m *Model) unenforced() []string {
	var lines []string
	if slices.ContainsFunc(m.Containers, func(c provision.Container) bool { return !c.LimitsDisk() }) {
		lines = append(lines, "containers[].disk_gb: the default of 10 is not enforced")
	}
	if slices.ContainsFunc(m.Volumes, func(v provision.Volume) bool { return v.MountMode == "755" && (v.Type == "host" || v.Type == "nfs") }) {
		lines = append(lines, "volumes[].mount_mode: the default of 755 is not enforced on a directory that davit did not make")
	}
	if slices.ContainsFunc(m.Networks, func(n provision.Network) bool { return n.Type == "host" }) {
		lines = append(lines, "networks[]: mtu, dhcp_enabled, rules and isolation are not enforced on a host network")
	}
	if slices.ContainsFunc(m.Containers, func(c provision.Container) bool { return m.exclusive(&c) && !m.triesFirst(&c) }) {
		lines = append(lines, "strategy: "+stopsFirst)
	}
	return lines
}
