// Package topology holds a provisioning deployment's rules and its plan. It does no I/O.
package topology

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/document"
)

// Problem is a broken rule. Field is spelt as the API server spells it.
type Problem struct {
	Field, Rule, Message string
	Warning              bool
}

func (p Problem) String() string { return p.Field + ": " + p.Message }

type problems []Problem

func (p *problems) refuse(field, rule, format string, args ...any) {
	*p = append(*p, Problem{Field: field, Rule: rule, Message: fmt.Sprintf(format, args...)})
}

func (p *problems) warn(field, rule, format string, args ...any) {
	*p = append(*p, Problem{Field: field, Rule: rule, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Errors returns the text of each problem that is more than a warning.
func Errors(found []Problem) []string {
	var lines []string
	for _, problem := range found {
		if !problem.Warning {
			lines = append(lines, problem.String())
		}
	}
	return lines
}

// Model is a deployment with its names resolved. Only one without errors can be planned.
type Model struct {
	provision.Deployment
	// ObjectName is metadata.name, and Owner the mark on everything that the deployment makes.
	ObjectName, Owner string
	Policy            provision.Policy

	around   Surroundings
	consent  []string
	noTrial  bool
	networks map[string]*network
	volumes  map[string]*provision.Volume
	vms      map[string]*provision.VM
	members  []member
	// mounters lists the machines that mount each volume, for themselves or for their containers.
	mounters map[string][]string
	problems
}

type network struct {
	*provision.Network
	subnet  netip.Prefix
	gateway netip.Addr
	// first and last bound the addresses that davit hands out.
	first, last netip.Addr
}

// Read checks a MultiTierDeployment. The error is for content that its schema refuses.
func Read(content map[string]any, around Surroundings) (*Model, []Problem, error) {
	spec, err := provision.Decode[provision.Deployment](content["spec"])
	if err != nil {
		return nil, nil, err
	}
	name := document.Field[string](content, "metadata", "name")
	m := &Model{
		Deployment: spec, ObjectName: name, Owner: Owner(document.Field[string](content, "metadata", "namespace"), name),
		Policy: provision.DefaultPolicy(), around: around,
		consent:  annotationList(content, provision.AnnotationRecreate),
		noTrial:  document.Field[string](content, "metadata", "annotations", provision.AnnotationNoTrial) == "true",
		networks: map[string]*network{}, volumes: map[string]*provision.Volume{}, vms: map[string]*provision.VM{},
	}
	if around.Policy != nil {
		m.Policy = *around.Policy
	}
	// Some rules compare each entry with every other, so a size past the limits ends the check.
	if m.checkSize(content); len(m.problems) > 0 {
		return m, m.problems, nil
	}
	m.applyDefaultTypes(append(untyped(content), annotationList(content, provision.AnnotationOmitted)...))
	m.checkNames()
	m.indexMembers()
	m.checkNetworks()
	m.checkVolumes()
	sound := m.checkParents()
	m.checkVMs()
	m.checkContainers()
	// The rest walks the tree, and follows references.
	if sound {
		m.checkCapacity()
		m.checkSharing()
		m.checkSpans()
		m.checkStrategy()
	}
	return m, m.problems, nil
}

// Owner is the mark of a deployment. It outlives the object, so that its data is found again.
func Owner(namespace, name string) string {
	return digest(10, cmp.Or(namespace, "default"), name)
}

func (m *Model) applyDefaultTypes(untyped []string) {
	for i := range m.Networks {
		if slices.Contains(untyped, "networks/"+m.Networks[i].Name) {
			m.Networks[i].Type = m.Policy.DefaultNetworkType
		}
	}
	for i := range m.Volumes {
		if slices.Contains(untyped, "volumes/"+m.Volumes[i].Name) {
			m.Volumes[i].Type = m.Policy.DefaultVolumeType
		}
	}
}

// lineage lists the machines from a host down to the one named.
func (m *Model) lineage(machine string) []string {
	if vm := m.vms[machine]; vm != nil {
		return append(m.lineage(vm.ParentVM), machine)
	}
	return []string{machine}
}

// joins lists the networks of a container.
func (m *Model) joins(c *provision.Container) []string {
	if len(c.Networks) == 0 && len(m.Networks) > 0 {
		return []string{m.Networks[0].Name}
	}
	return c.Networks
}

func (m *Model) onHostNetwork(c *provision.Container) bool {
	return slices.ContainsFunc(m.joins(c), m.isHostNetwork)
}

func (m *Model) isHostNetwork(name string) bool {
	return m.networks[name] != nil && m.networks[name].Type == "host"
}

// routes reports whether a machine is itself on a network, so that it can pass its members' traffic on.
func (m *Model) routes(machine string, n *network) bool {
	vm := m.vms[machine]
	return vm != nil && n.Type != "host" && slices.Contains(vm.Networks, n.Name)
}

// root is the machine whose bridge carries a network for the members on parent.
func (m *Model) root(parent string, n *network) string {
	for m.routes(parent, n) {
		parent = m.vms[parent].ParentVM
	}
	return parent
}

// member is a VM or a container.
type member struct {
	name, parent string
	networks     []string
	copies       int
}

func (m *Model) indexMembers() {
	m.mounters = map[string][]string{}
	for _, vm := range m.NestedVMs {
		m.members = append(m.members, member{vm.Name, vm.ParentVM, vm.Networks, 1})
		for _, volume := range vm.Volumes {
			m.mounters[volume] = appendNew(m.mounters[volume], vm.Name)
		}
	}
	for i := range m.Containers {
		c := &m.Containers[i]
		m.members = append(m.members, member{c.Name, c.ParentVM, m.joins(c), m.Replicas})
		for _, mount := range c.Volumes {
			m.mounters[mount.Name] = appendNew(m.mounters[mount.Name], c.ParentVM)
		}
	}
}

// roots lists the machines that carry a network. One without members lies on the first host.
func (m *Model) roots(n *network) []string {
	var roots []string
	for _, member := range m.members {
		if slices.Contains(member.networks, n.Name) {
			roots = appendNew(roots, m.root(member.parent, n))
		}
	}
	if len(roots) == 0 && len(m.ParentVMs) > 0 {
		return m.ParentVMs[:1]
	}
	return roots
}

// onHost reports whether a volume's data lies on a host rather than on a server.
func onHost(v *provision.Volume) bool { return v.Type == "local" || v.Type == "host" }

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func hash(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

func digest(length int, parts ...string) string {
	sum := hash(parts...)
	return hex.EncodeToString(sum[:])[:length]
}

func item(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }

func annotationList(content map[string]any, name string) []string {
	return strings.Fields(document.Field[string](content, "metadata", "annotations", name))
}
