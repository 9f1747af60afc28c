// Package lint finds mistakes that the API server lets pass, and only where the input makes them certain.
package lint

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// Collector gathers small facts from objects as they stream by. It is safe for concurrent use.
type Collector struct {
	namespace string
	// together says that all objects are applied as one, wherever their files are.
	together bool

	mutex   sync.Mutex
	bundles map[string]*facts
}

// facts is what the rules need of a bundle.
type facts struct {
	definitions []definition
	pods        []pods
	services    []service
	stores      []store
	namespaces  []namespace
	backends    []backend
	scalers     []scaler

	// apps holds the directories with pods of their own. It is nil where the bundle is known to be one app.
	apps map[string]bool
}

// subject is the object that a fact is about.
type subject struct {
	manifest.Ref
	namespace, name, file string
	// placed is true of an object that names its namespace.
	placed bool
}

// qualified is a name within a bundle.
type qualified struct{ namespace, name string }

func (s *subject) qualified() qualified { return qualified{s.namespace, s.name} }

// NewCollector takes the namespace of objects that name none, or "" if that is not known.
func NewCollector(namespace string) *Collector {
	return &Collector{namespace: namespace, bundles: map[string]*facts{}}
}

// Add notes objects of the bundle with this root. Their Content must be as it was read.
func (c *Collector) Add(root string, objects []*manifest.Object) {
	found := facts{definitions: make([]definition, 0, len(objects))}
	for _, o := range objects {
		found.add(o, c.namespace)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	all := c.bundles[root]
	if all == nil {
		c.bundles[root] = &found
		return
	}
	all.definitions = append(all.definitions, found.definitions...)
	all.pods = append(all.pods, found.pods...)
	all.services = append(all.services, found.services...)
	all.stores = append(all.stores, found.stores...)
	all.namespaces = append(all.namespaces, found.namespaces...)
	all.backends = append(all.backends, found.backends...)
	all.scalers = append(all.scalers, found.scalers...)
}

func (f *facts) add(o *manifest.Object, namespace string) {
	id := identify(o, namespace)
	// A Helm hook comes and goes, so it may share its name.
	if id.name != "" && mapAt(o.Content, "metadata", "annotations")["helm.sh/hook"] == nil {
		f.definitions = append(f.definitions, definition{id.hash(), o.Ref()})
	}
	about := func() *subject {
		return &subject{o.Ref(), id.namespace, id.name, o.Position.File, o.Namespace() != ""}
	}
	switch kind := (groupKind{id.group, id.kind}); kind {
	case groupKind{"", "Service"}:
		f.addService(o, about())
	case groupKind{"", "ConfigMap"}, groupKind{"", "Secret"}:
		f.addStore(o, about())
	case groupKind{"", "Namespace"}:
		f.addNamespace(o)
	case groupKind{"networking.k8s.io", "Ingress"}:
		f.addIngress(o, about())
	case groupKind{"autoscaling", "HorizontalPodAutoscaler"}:
		f.addScaler(o, about())
	default:
		if template, prefix := podTemplate(kind, o.Content); template != nil {
			f.addPods(o, about(), template, prefix)
		}
	}
}

// Findings returns the warnings about a bundle, repeated objects among them.
func (c *Collector) Findings(root string) []diag.Finding {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f := c.bundles[root]
	if f == nil {
		return nil
	}
	if root == "" && !c.together {
		f.apps = map[string]bool{}
		for _, p := range f.pods {
			f.apps[p.directory()] = true
		}
	}
	return diag.Sort(slices.Concat(f.repeats(c.namespace), f.targetPorts(), f.missingKeys(), f.ingressPorts(), f.scaleTargets(), f.podSecurity()))
}

// Check returns the warnings about objects that are applied together.
func Check(objects []*manifest.Object, namespace string) []diag.Finding {
	c := NewCollector(namespace)
	c.together = true
	c.Add("", objects)
	return c.Findings("")
}

// before gives subjects an order that does not depend on which was read first.
func (s *subject) before(other *subject) bool {
	return cmp.Or(cmp.Compare(s.file, other.file), cmp.Compare(s.name, other.name)) < 0
}

func (s *subject) directory() string {
	directory, _ := filepath.Split(s.file)
	return directory
}

// related reports whether two objects surely meet in a cluster. A check is often
// run over many apps that name no namespace, whose names are alike by chance.
func (f *facts) related(a, b *subject) bool {
	return a.placed && b.placed || a.directory() == b.directory() || !f.apps[a.directory()] || !f.apps[b.directory()]
}

// warn adds a warning, unless it is about a value that is encrypted.
func warn(findings []diag.Finding, o *manifest.Object, field, rule, message, fix string) []diag.Finding {
	if o.Concealed(field) {
		return findings
	}
	finding := o.Finding(diag.Warning, field, rule, message)
	finding.Fix = cmp.Or(fix, finding.Fix)
	return append(findings, finding)
}
