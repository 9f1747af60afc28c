package topology

import (
	"slices"

	"davit.dev/davit/api/provision"
)

const stopsFirst = "a container on a host network, or a volume's only writer that has no trial, stops before its successor starts"

// exclusive reports whether two versions would fight over the parent's ports, or
// over files that the user meant one process to write.
func (m *Model) exclusive(c *provision.Container) bool {
	return m.onHostNetwork(c) || m.Replicas == 1 && slices.ContainsFunc(c.Volumes, func(mount provision.Mount) bool {
		return m.volumes[mount.Name] != nil && !m.volumes[mount.Name].Readonly && mount.Readonly != "true"
	})
}

// triesFirst reports whether a new version of an exclusive container is tried on a throwaway copy
// of its volumes. Only a server is: a job or a worker would do real work there, and lose it.
func (m *Model) triesFirst(c *provision.Container) bool {
	listens := len(c.ExposePorts) > 0 || c.HealthCheck != nil && c.HealthCheck.Port != ""
	return listens && c.RestartPolicy != "no" && !m.onHostNetwork(c) && !m.noTrial
}

// handOver stops the old version of an exclusive container, once the new one has passed any trial.
func (p *planner) handOver(c *provision.Container, wanted []Child, old []Observed) string {
	if len(old) > 0 && len(wanted) > 0 && p.triesFirst(c) {
		// An old version that is down has nothing to lose, unless it is only down for a moment during the trial.
		if trial := p.trial(*wanted[0].Spec.Container); old[0].Working || p.exists(trial) {
			p.children[trial.Ref] = &trial.Spec
			if !p.works(trial) || p.Strategy == "canary" && !p.canaryPassed(c, trial) {
				p.retire(old, len(old))
				return "trying the new version on a copy of its volumes, while the old one serves"
			}
		}
	}
	p.retire(old, 0)
	return "stopping the old version first, as the two cannot run side by side"
}

func (p *planner) trial(instance provision.Instance) Child {
	instance.Trial, instance.Config.AutoStart = true, false
	instance.Revision += "-trial"
	return p.replica(instance)
}

// checkStrategy refuses a chosen strategy that no container can follow, and warns of each that cannot.
func (m *Model) checkStrategy() {
	if m.Strategy == "rolling" || len(m.Containers) == 0 {
		return
	}
	follows := func(c provision.Container) bool { return !m.exclusive(&c) || m.triesFirst(&c) }
	if !slices.ContainsFunc(m.Containers, follows) {
		m.refuse("spec.strategy", "not-applicable", "no container can follow %s: %s", m.Strategy, stopsFirst)
		return
	}
	for i, c := range m.Containers {
		if !follows(c) {
			m.warn(item("spec.containers", i)+".name", "stops-first", "it cannot follow %s: %s", m.Strategy, stopsFirst)
		}
	}
}
