package lint

import (
	"fmt"
	"slices"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/secret"
)

// store is a ConfigMap or a Secret.
type store struct {
	*subject
	kind string
	keys []string
	// filled stores get more keys from a controller.
	filled bool
}

// keyUse is a pod's need of one key of a store.
type keyUse struct {
	kind, name, key string
	field           func() string
}

func (f *facts) addStore(o *manifest.Object, about *subject) {
	s := store{subject: about, kind: o.Kind()}
	for _, section := range []string{"data", "stringData", "binaryData"} {
		for key, value := range mapAt(o.Content, section) {
			if !secret.IsStray(key, value) {
				s.keys = append(s.keys, key)
			}
		}
	}
	slices.Sort(s.keys)
	// An empty one is there to be filled in.
	s.filled = len(s.keys) == 0 || o.Content["type"] == "kubernetes.io/service-account-token" ||
		hasKeyWith(o.Content, "inject", "replicat", "reflect", "generat")
	f.stores = append(f.stores, s)
}

func (p *pods) addEnvKeys(container fields, at containerPlace) {
	for i, variable := range itemsAt(container, "env") {
		for source := range mapAt(variable, "valueFrom") {
			kind, selector := "ConfigMap", mapAt(variable, "valueFrom", source)
			if source == "secretKeyRef" {
				kind = "Secret"
			} else if source != "configMapKeyRef" {
				continue
			}
			if selector["optional"] != true {
				field := func() string { return fmt.Sprintf("%s.env[%d].valueFrom.%s.key", at, i, source) }
				p.keys = append(p.keys, keyUse{kind, stringAt(selector, "name"), stringAt(selector, "key"), field})
			}
		}
	}
}

func (p *pods) addVolumeKeys(spec fields, prefix string) {
	add := func(holder fields, place func() string) {
		for _, source := range [...]struct{ key, kind string }{{"configMap", "ConfigMap"}, {"secret", "Secret"}} {
			volume := mapAt(holder, source.key)
			for i, item := range itemsAt(volume, "items") {
				if volume["optional"] != true {
					field := func() string { return fmt.Sprintf("%s.%s.items[%d].key", place(), source.key, i) }
					name := stringAt(volume, "name") + stringAt(volume, "secretName")
					p.keys = append(p.keys, keyUse{source.kind, name, stringAt(item, "key"), field})
				}
			}
		}
	}
	for i, volume := range itemsAt(spec, "volumes") {
		add(volume, func() string { return fmt.Sprintf("%sspec.volumes[%d]", prefix, i) })
		for j, source := range itemsAt(mapAt(volume, "projected"), "sources") {
			add(source, func() string { return fmt.Sprintf("%sspec.volumes[%d].projected.sources[%d]", prefix, i, j) })
		}
	}
}

func (f *facts) missingKeys() (findings []diag.Finding) {
	stores := map[qualified][]*store{}
	for i, s := range f.stores {
		stores[s.qualified()] = append(stores[s.qualified()], &f.stores[i])
	}
	for _, p := range f.pods {
		for _, use := range p.keys {
			var keys []string
			mayHave := func(s *store) bool {
				if s.kind != use.kind {
					return false
				}
				_, has := slices.BinarySearch(s.keys, use.key)
				if !has && f.related(p.subject, s.subject) {
					keys = append(keys, s.keys...)
				}
				return has || s.filled
			}
			if use.key != "" && !slices.ContainsFunc(stores[qualified{p.namespace, use.name}], mayHave) && keys != nil {
				message := fmt.Sprintf("%s %s has no key %q, so the pod cannot start", use.kind, use.name, use.key)
				findings = warn(findings, p.Object(), use.field(), "missing-key", message, choices(keys))
			}
		}
	}
	return findings
}
