package xos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"davit.dev/davit/internal/document"
)

// The labels of a pod that davit made.
const (
	// namespaceLabel keeps apart the pods of like-named records from different namespaces.
	namespaceLabel = group + "/record-namespace"
	sliceLabel     = group + "/slice"
	serviceLabel   = group + "/service"
	// upstreamServiceLabel is how XOS's ONOS service finds its own pods among the events.
	upstreamServiceLabel = "xos_service"
)

const probeInterval = time.Minute

func syncKubernetesService(p *pass) error {
	p.again = probeInterval
	var info version.Info
	body, err := p.actor.Typed.Discovery().RESTClient().Get().AbsPath("/version").Timeout(10 * time.Second).Do(p.ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if p.fields["reachable"] = err == nil; err != nil {
		return fmt.Errorf("the cluster does not answer: %w", err)
	}
	p.fields["version"] = info.GitVersion
	p.s.reads.note(p.key(), read{aspect: rights})
	var refusal error
	for _, namespace := range p.texts("namespaces") {
		if refusal = p.actor.maySeePods(p.ctx, namespace); refusal != nil {
			break
		}
	}
	return errors.Join(refusal, syncService(p))
}

// maySeePods asks by trying, so that a refusal reads like any other.
func (a *actor) maySeePods(ctx context.Context, namespace string) error {
	if namespace == allNamespaces {
		namespace = ""
	}
	_, err := a.Typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{Limit: 1})
	return err
}

type portsOutcome struct {
	ports []record
	outcome
}

// syncPort holds a changed port back until its service has tried it, which says nothing in the service's own generation.
func syncPort(p *pass) error {
	service, err := p.follow(p.record, "service")
	if err != nil || !service.active() || p.state.codeAt(p.GetGeneration()) == inSync {
		return err
	}
	p.statusOf(service)
	last := p.s.state(service).ports.Load()
	isThis := func(r record) bool { return r.GetUID() == p.GetUID() && r.GetGeneration() == p.GetGeneration() }
	switch {
	case last == nil || !slices.ContainsFunc(last.ports, isThis):
		return waiting("waiting for %s to take up the change", service)
	case last.code != inSync:
		return outcome{code: last.code, text: fmt.Sprintf("%s: %s", service, last.text)}
	}
	return nil
}

func syncService(p *pass) error {
	ports := p.linking(kindServicePort, "service", p.record)
	ports = slices.DeleteFunc(ports, func(port record) bool { return !port.flag("xos_managed") })
	err := p.expose(ports)
	p.state.ports.Store(&portsOutcome{ports, outcomeOf(err)})
	p.s.reads.wake(read{statusOf, p.key()})
	return err
}

func (p *pass) expose(ports []record) error {
	if len(ports) == 0 || !p.flag("enabled") {
		p.fields["backend_handle"] = nil // a Service that was someone else's has left one too
		return p.prune(nil)
	}
	namespace, err := p.serviceNamespace()
	if err != nil {
		return err
	}
	want := newObject("Service", namespace, p.name())
	want.Object["spec"] = p.serviceSpec(ports, nil)
	live, err := p.obtain(want)
	if err != nil {
		return err
	} else if !p.made(live) {
		return p.notOurs(live)
	}
	spec, drifted := document.Field[map[string]any](live.Object, "spec"), false
	for name, value := range p.serviceSpec(ports, document.Field[[]any](spec, "ports")) {
		drifted = drifted || !reflect.DeepEqual(spec[name], value)
		spec[name] = value
	}
	if drifted {
		_, err = p.update(live)
	}
	return err
}

// serviceNamespace is that of the one trust domain that the service's slices share.
func (p *pass) serviceNamespace() (string, error) {
	var namespace string
	for _, slice := range p.linking(kindSlice, "service", p.record) {
		if slice.text("trust_domain") == "" {
			continue
		}
		other, err := p.namespaceOf(slice)
		if err != nil {
			return "", err
		}
		if namespace != "" && other != namespace {
			return "", failure("the service's slices are in two trust domains, %s and %s", namespace, other)
		}
		namespace = other
	}
	if namespace == "" {
		return "", waiting("waiting for a Slice that has a trust_domain and service: %s", p.GetName())
	}
	return namespace, nil
}

// serviceSpec keeps the node ports that Kubernetes picked for the live ports.
func (p *pass) serviceSpec(ports []record, live []any) map[string]any {
	var list []any
	for _, r := range ports {
		internal := document.Field[int64](r.Object, "spec", "internal_port")
		port := map[string]any{"name": asLabel(r.name()), "protocol": r.text("protocol"), "port": internal, "targetPort": internal}
		for _, old := range live {
			if old, _ := old.(map[string]any); old["name"] == port["name"] && old["nodePort"] != nil {
				port["nodePort"] = old["nodePort"]
			}
		}
		if external := document.Field[int64](r.Object, "spec", "external_port"); external != 0 {
			port["nodePort"] = external
		}
		list = append(list, port)
	}
	selector := map[string]any{namespaceLabel: p.GetNamespace(), serviceLabel: asLabel(p.GetName())}
	return map[string]any{"type": "NodePort", "ports": list, "selector": selector}
}
