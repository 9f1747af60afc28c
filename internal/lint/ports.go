package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

type service struct {
	*subject
	ports []servicePort
	// selector is kept only where a port has a named target.
	selector []label
	external bool
}

type servicePort struct {
	name   string
	number int64
	target namedPort
}

// backend is an Ingress's use of a Service's port.
type backend struct {
	*subject
	service, portName string
	portNumber        int64
	field             string
}

func (f *facts) addService(o *manifest.Object, about *subject) {
	spec := mapAt(o.Content, "spec")
	s := service{subject: about, external: spec["type"] == "ExternalName"}
	for _, port := range itemsAt(spec, "ports") {
		number, _ := port["port"].(int64)
		target := namedPort{stringAt(port, "targetPort"), cmp.Or(stringAt(port, "protocol"), "TCP")}
		s.ports = append(s.ports, servicePort{stringAt(port, "name"), number, target})
		if target.name != "" && s.selector == nil && !s.external {
			s.selector = labelsOf(mapAt(spec, "selector"))
		}
	}
	f.services = append(f.services, s)
}

// podIndex finds pods by any one of their labels.
type podIndex map[labelInNamespace][]*pods

type labelInNamespace struct {
	namespace string
	label
}

// indexPods indexes the labels that some Service selects on.
func (f *facts) indexPods() podIndex {
	index := podIndex{}
	for _, s := range f.services {
		for _, l := range s.selector {
			index[labelInNamespace{s.namespace, l}] = nil
		}
	}
	for i, p := range f.pods {
		for _, l := range p.labels {
			if holders, wanted := index[labelInNamespace{p.namespace, l}]; wanted {
				index[labelInNamespace{p.namespace, l}] = append(holders, &f.pods[i])
			}
		}
	}
	return index
}

// candidates returns the pods that have the rarest label of a Service's selector.
func (index podIndex) candidates(s service) (fewest []*pods) {
	for i, l := range s.selector {
		if holders := index[labelInNamespace{s.namespace, l}]; i == 0 || len(holders) < len(fewest) {
			fewest = holders
		}
	}
	return fewest
}

func (p *pods) selectedBy(s service) bool {
	return !slices.ContainsFunc(s.selector, func(l label) bool { return !slices.Contains(p.labels, l) })
}

func (f *facts) targetPorts() (findings []diag.Finding) {
	index, injected := f.indexPods(), map[string]bool{}
	for _, n := range f.namespaces {
		injected[n.name] = injected[n.name] || n.injects
	}
	for _, s := range f.services {
		for i, port := range s.ports {
			// Digits in quotes are the verdict's to report.
			if _, err := strconv.Atoi(cmp.Or(port.target.name, "0")); err == nil || injected[s.namespace] {
				continue
			}
			var lacking *pods
			mayHave := func(p *pods) bool {
				if !p.selectedBy(s) {
					return false
				}
				if f.related(s.subject, p.subject) && (lacking == nil || p.before(lacking.subject)) {
					lacking = p
				}
				return p.injected || slices.Contains(p.ports, port.target)
			}
			if !slices.ContainsFunc(index.candidates(s), mayHave) && lacking != nil {
				message := fmt.Sprintf("the pods that this selects (%s %s) have no %s port named %q, so it reaches none of them",
					lacking.kind, lacking.name, port.target.protocol, port.target.name)
				field := fmt.Sprintf("spec.ports[%d].targetPort", i)
				findings = warn(findings, s.Object(), field, "target-port", message, lacking.portFix(port.target))
			}
		}
	}
	return findings
}

func (p *pods) portFix(target namedPort) string {
	var names []string
	for _, port := range p.ports {
		if port.name == target.name {
			return fmt.Sprintf("that port is %s; give both the same protocol", port.protocol)
		}
		names = append(names, port.name)
	}
	return cmp.Or(choices(names), "name the container's port, or give its number here")
}

func (f *facts) addIngress(o *manifest.Object, about *subject) {
	add := func(holder fields, field string) {
		target := mapAt(holder, "service")
		port := mapAt(target, "port")
		b := backend{subject: about, service: stringAt(target, "name"), portName: stringAt(port, "name"), field: field + ".service.port.name"}
		if b.portName == "" {
			b.portNumber, _ = port["number"].(int64)
			b.field = field + ".service.port.number"
		}
		// With this name, AWS's controller takes the backend from an annotation.
		if b.portNumber != 0 || b.portName != "" && b.portName != "use-annotation" {
			f.backends = append(f.backends, b)
		}
	}
	spec := mapAt(o.Content, "spec")
	add(mapAt(spec, "defaultBackend"), "spec.defaultBackend")
	for i, rule := range itemsAt(spec, "rules") {
		for j, path := range itemsAt(mapAt(rule, "http"), "paths") {
			add(mapAt(path, "backend"), fmt.Sprintf("spec.rules[%d].http.paths[%d].backend", i, j))
		}
	}
}

func (f *facts) ingressPorts() (findings []diag.Finding) {
	services := map[qualified][]*service{}
	for _, b := range f.backends {
		services[qualified{b.namespace, b.service}] = nil
	}
	for i, s := range f.services {
		if namesakes, wanted := services[s.qualified()]; wanted {
			services[s.qualified()] = append(namesakes, &f.services[i])
		}
	}
	for _, b := range f.backends {
		var offered []string
		lacking := false
		mayHave := func(s *service) bool {
			lacking = lacking || f.related(b.subject, s.subject)
			return s.external || slices.ContainsFunc(s.ports, func(port servicePort) bool {
				if b.portName == "" {
					offered = append(offered, strconv.FormatInt(port.number, 10))
					return port.number == b.portNumber
				} else if port.name != "" {
					offered = append(offered, port.name)
				}
				return port.name == b.portName
			})
		}
		if !slices.ContainsFunc(services[qualified{b.namespace, b.service}], mayHave) && lacking {
			message := fmt.Sprintf("Service %s has no port %d", b.service, b.portNumber)
			if b.portName != "" {
				message = fmt.Sprintf("Service %s has no port named %q", b.service, b.portName)
			}
			findings = warn(findings, b.Object(), b.field, "ingress-port", message, choices(offered))
		}
	}
	return findings
}
