package xos

import (
	"fmt"
	"maps"
	"slices"
)

// awaitRollout holds a changed record back until the pods that it replaces are ready.
// Otherwise a bundle in which only that record changed would look ready with its old pods.
func (p *pass) awaitRollout() error {
	if p.state.codeAt(p.GetGeneration()) == inSync {
		return nil
	}
	instances := map[string]record{}
	p.collectInstances(p.record, instances)
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		if err := p.rolledOut(instances[name]); err != nil {
			o := outcomeOf(err)
			o.applied = true // or the instance would wait for this record in turn
			return o
		}
	}
	return nil
}

// collectInstances adds, by name, the instances whose pods a record shapes.
func (p *pass) collectInstances(r record, instances map[string]record) {
	switch r.GetKind() {
	case kindInstance:
		if r.active() {
			instances[r.GetName()] = r
		}
	case kindConfigMount, kindSecretMount:
		if instance, found := p.find(kindInstance, r.text("service_instance")); found {
			p.collectInstances(instance, instances)
		}
	default:
		p.s.eachLink(r.GetKind(), func(kind, link string) {
			for _, user := range p.linking(kind, link, r) {
				p.collectInstances(user, instances)
			}
		})
	}
}

// rolledOut says why an instance that has run is not yet ready with the pod that its records now describe.
func (p *pass) rolledOut(instance record) error {
	status := p.statusOf(instance)
	if status["has_run"] != true {
		return nil
	}
	t, err := p.templateOf(instance)
	switch {
	case err != nil:
		return err
	case status["pod_template_hash"] != t.hash:
		return waiting("waiting for %s to take up the change", instance)
	case status["replacing"] == true:
		return outcome{code: codeOf(status), text: fmt.Sprintf("%s: %s", instance, status["backend_status"])}
	}
	return nil
}
