package xos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/document"
)

// awaitRollout holds a changed record back until the objects that it moves are in place, and the pods that it replaces are ready.
// Otherwise a bundle in which only that record changed would look ready with its old pods.
func (p *pass) awaitRollout() error {
	if p.state.codeAt(p.GetGeneration()) == inSync {
		return nil
	}
	err := p.awaitResidents()
	if err == nil {
		err = p.awaitInstances()
	}
	if err == nil {
		return nil
	}
	o := outcomeOf(err)
	o.applied = true // or they would wait for this record in turn
	return o
}

// awaitResidents says which record has yet to follow a trust domain to its new namespace.
// A failure is not passed on, since it may be from before the change.
func (p *pass) awaitResidents() error {
	if p.GetKind() != kindTrustDomain {
		return nil
	}
	for _, r := range p.residents() {
		status := p.statusOf(r)
		handle := document.Field[string](status, "backend_handle")
		moved := strings.HasPrefix(handle, "/api/v1/namespaces/"+p.name()+"/") && status["backend_status"] != provisioning.text
		switch {
		case !r.active() || handle == "" || moved:
		case codeOf(status) == failed:
			return waiting("waiting for %s: %s", r, status["backend_status"])
		default:
			return waiting("waiting for %s to take up the change", r)
		}
	}
	return nil
}

// residents are the records, other than instances, whose objects are in the trust domain's namespace.
func (p *pass) residents() (records []record) {
	for _, kind := range []string{kindPrincipal, kindConfigMap, kindSecret} {
		records = append(records, p.linking(kind, "trust_domain", p.record)...)
	}
	for _, slice := range p.linking(kindSlice, "trust_domain", p.record) {
		if service, found := p.find(kindService, slice.text("service")); found {
			records = append(records, service)
		}
	}
	return records
}

func (p *pass) awaitInstances() error {
	instances := map[string]record{}
	p.collectInstances(p.record, instances)
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		if err := p.rolledOut(instances[name]); err != nil {
			return err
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
