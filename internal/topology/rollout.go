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
	old, leaving := p.predecessors(wanted, observed)
	if leaving && p.exclusive(c) && !slices.ContainsFunc(wanted, p.exists) {
		return p.handOver(c, wanted, old)
	}
	ready := 0
	for _, instance := range wanted {
		if p.works(instance) {
			ready++
		}
	}
	start, serveNew, serveOld := len(wanted), true, len(wanted)-ready
	switch {
	case len(old) == 0 || len(wanted) == 0:
	case p.Strategy == "blue_green" && ready < len(wanted) && !slices.ContainsFunc(wanted, p.inService):
		serveNew, serveOld = false, len(old)
	case p.Strategy == "blue_green":
		serveOld = 0
	case p.Strategy == "canary" && !p.canaryPassed(c, wanted[0]):
		start, serveOld = 1, len(old)
	default:
		start = ready + 1
	}

	for i, instance := range wanted {
		if i < start || p.exists(instance) {
			p.children[instance.Ref] = &instance.Spec
			p.serving[instance.Ref] = serveNew && p.works(instance)
		}
	}
	p.retire(old, serveOld)
	if !leaving {
		return ""
	}
	return fmt.Sprintf("%s: %d of %d new replicas are ready, and %d old ones remain", p.Strategy, ready, len(wanted), len(old))
}

// predecessors lists the unwanted instances that may stay for now, the working ones
// first. It also reports whether there is any unwanted one, but for a trial.
func (p *planner) predecessors(wanted []Child, observed []Observed) (old []Observed, leaving bool) {
	var working, stopped []Observed
	slices.SortFunc(observed, func(a, b Observed) int { return cmp.Compare(a.Name, b.Name) })
	for _, instance := range observed {
		if instance.Spec.Container.Trial || slices.ContainsFunc(wanted, func(w Child) bool { return w.Ref == instance.Ref }) {
			continue
		}
		leaving = true
		switch {
		case !p.canStay(instance):
		case instance.Working:
			working = append(working, instance)
		default:
			stopped = append(stopped, instance)
		}
	}
	return append(working, stopped...), leaving
}

// retire keeps the first old instances serving. Each other goes once its parent has stopped sending it traffic.
func (p *planner) retire(old []Observed, serving int) {
	for i, instance := range old {
		firewall := p.observed[p.ref(provision.KindFirewall, instance.Spec.Parent.Machine())]
		if i < serving || !firewall.Ready || p.inService(instance.Child) {
			p.children[instance.Ref] = &instance.Spec
			p.serving[instance.Ref] = i < serving && instance.Working
		}
	}
}

func (p *planner) works(instance Child) bool {
	return p.exists(instance) && p.observed[instance.Ref].Working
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
	unplanned := func(ref provision.Ref) bool { return p.children[ref] == nil }
	renumbered := func(link provision.Link) bool { return p.networks[link.Network].subnet != link.Address.Masked() }
	return instance.Proven && !instance.Deleting &&
		!slices.ContainsFunc(instance.Spec.Needs, unplanned) &&
		!slices.ContainsFunc(instance.Spec.Container.Links, renumbered) &&
		!slices.ContainsFunc(instance.Spec.Container.Binds, p.predatesRestore)
}

// canaryPassed reports whether the first new replica has served through two intervals, and so a further check.
func (p *planner) canaryPassed(c *provision.Container, replica Child) bool {
	probe, _, _ := ReadHealthCheck(c.HealthCheck, p.HealthCheckInterval) // checked when the model was read
	canary := p.observed[replica.Ref]
	return canary.Working && canary.ReadyFor >= 2*probe.Interval
}
