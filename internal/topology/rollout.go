package topology

import (
	"cmp"
	"fmt"
	"slices"

	"davit.dev/davit/api/provision"
)

// roll takes one step from a container's observed instances towards the wanted
// ones. It returns what is still to come, or "" at the end.
func (p *planner) roll(c *provision.Container, wanted []Child, observed []Observed) string {
	var old []Observed
	leaving := false
	for _, instance := range observed {
		if !slices.ContainsFunc(wanted, func(w Child) bool { return w.Ref == instance.Ref }) {
			leaving = true
			if p.canStay(instance) {
				old = append(old, instance)
			}
		}
	}
	if leaving && p.exclusive(c) && !slices.ContainsFunc(wanted, p.exists) {
		return "stopping the old version first, as the two cannot run side by side"
	}
	slices.SortFunc(old, func(a, b Observed) int { return cmp.Or(order(b.Working)-order(a.Working), cmp.Compare(a.Name, b.Name)) })

	ready := 0
	for _, instance := range wanted {
		ready += order(p.observed[instance.Ref].Working && p.exists(instance))
	}
	start, serveNew, serveOld := len(wanted), true, len(wanted)-ready
	switch {
	case len(old) == 0 || len(wanted) == 0:
	case p.Strategy == "blue_green" && ready < len(wanted) && !slices.ContainsFunc(wanted, p.inService):
		serveNew, serveOld = false, len(old)
	case p.Strategy == "blue_green":
		serveOld = 0
	case p.Strategy == "canary" && !p.canaryPassed(c, wanted):
		start, serveOld = 1, len(old)
	default:
		start = ready + 1
	}

	for i, instance := range wanted {
		if i < start || p.exists(instance) {
			p.children[instance.Ref] = &instance.Spec
			p.serving[instance.Ref] = serveNew && p.exists(instance) && p.observed[instance.Ref].Working
		}
	}
	for i, instance := range old {
		// It goes only once its parent has stopped sending it traffic.
		firewall := p.observed[p.ref(provision.KindFirewall, instance.Spec.Parent.Machine())]
		if i < serveOld || !firewall.Ready || p.inService(instance.Child) {
			p.children[instance.Ref] = &instance.Spec
			p.serving[instance.Ref] = i < serveOld && instance.Working
		}
	}
	if !leaving {
		return ""
	}
	return fmt.Sprintf("%s: %d of %d new replicas are ready, and %d old ones remain", p.Strategy, ready, len(wanted), len(old))
}

func order(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func (p *planner) exists(child Child) bool {
	observed, found := p.observed[child.Ref]
	return found && !observed.Deleting
}

func (p *planner) inService(instance Child) bool {
	filtering := p.observed[p.ref(provision.KindFirewall, instance.Spec.Parent.Machine())].Spec.Firewall
	return filtering != nil && slices.Contains(filtering.Serving, instance.Name)
}

// canStay reports whether an old instance has ever worked, and still has all that it needs.
func (p *planner) canStay(instance Observed) bool {
	return instance.Proven && !instance.Deleting &&
		!slices.ContainsFunc(instance.Spec.Needs, func(ref provision.Ref) bool { return p.children[ref] == nil }) &&
		!slices.ContainsFunc(instance.Spec.Container.Links, func(link provision.Link) bool {
			return p.networks[link.Network].subnet != link.Address.Masked()
		})
}

// exclusive reports whether two versions would fight over the parent's ports, or
// over files that the user meant one process to write.
func (m *Model) exclusive(c *provision.Container) bool {
	return m.onHostNetwork(c) || m.Replicas == 1 && slices.ContainsFunc(c.Volumes, func(mount provision.Mount) bool {
		return m.volumes[mount.Name] != nil && !m.volumes[mount.Name].Readonly && mount.Readonly != "true"
	})
}

// checkStrategy refuses a chosen strategy that no container can follow, and warns of each that cannot.
func (m *Model) checkStrategy() {
	if m.Strategy == "rolling" || len(m.Containers) == 0 {
		return
	}
	const why = "on a host network, or as the one replica on a writable volume, a container stops before its successor starts"
	if !slices.ContainsFunc(m.Containers, func(c provision.Container) bool { return !m.exclusive(&c) }) {
		m.refuse("spec.strategy", "not-applicable", "no container can follow %s: %s", m.Strategy, why)
		return
	}
	for i := range m.Containers {
		if m.exclusive(&m.Containers[i]) {
			m.warn(item("spec.containers", i)+".name", "stops-first", "it cannot follow %s: %s", m.Strategy, why)
		}
	}
}

// canaryPassed reports whether the first new replica has served through two intervals, and so a further check.
func (p *planner) canaryPassed(c *provision.Container, wanted []Child) bool {
	probe, _, _ := ReadHealthCheck(c.HealthCheck, p.HealthCheckInterval) // checked when the model was read
	canary := p.observed[wanted[0].Ref]
	return canary.Working && canary.ReadyFor >= 2*probe.Interval
}
