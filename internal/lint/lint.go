// Package lint finds what no single object can show, and only where the bundle makes it certain.
package lint

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// Collector gathers small facts from objects as they stream by. It is safe for concurrent use.
type Collector struct {
	namespace string

	mutex   sync.Mutex
	defined map[identity][]manifest.Ref
}

type identity struct{ bundle, group, kind, namespace, name string }

// NewCollector takes the namespace of objects that name none, or "" if that is not known.
func NewCollector(namespace string) *Collector {
	return &Collector{namespace: namespace, defined: map[identity][]manifest.Ref{}}
}

// Add notes objects of the bundle with this root. Their Content must be as it was read.
func (c *Collector) Add(root string, objects []*manifest.Object) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, o := range objects {
		if o.Name() != "" {
			id := identify(root, o, c.namespace)
			c.defined[id] = append(c.defined[id], o.Ref())
		}
	}
}

// Findings returns the warnings about all that was added, repeated objects among them.
func (c *Collector) Findings() []diag.Finding {
	var findings []diag.Finding
	for _, refs := range c.defined {
		if len(refs) < 2 {
			continue
		}
		objects := make([]*manifest.Object, len(refs))
		for i, ref := range refs {
			objects[i] = ref.Object()
		}
		slices.SortFunc(objects, func(a, b *manifest.Object) int {
			return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line))
		})
		for _, o := range objects[1:] {
			if !reflect.DeepEqual(o.Content, objects[0].Content) {
				findings = append(findings, repeated(diag.Warning, objects[0], o))
			}
		}
	}
	return diag.Sort(findings)
}

// Check returns the warnings about one bundle.
func Check(objects []*manifest.Object, namespace string) []diag.Finding {
	c := NewCollector(namespace)
	c.Add("", objects)
	return c.Findings()
}

// Unique drops exact repeats of an object, and gives an error for each repeat that differs.
func Unique(objects []*manifest.Object, namespace string) ([]*manifest.Object, []diag.Finding) {
	var unique []*manifest.Object
	var findings []diag.Finding
	seen := map[identity]*manifest.Object{}
	for _, o := range objects {
		id := identify("", o, namespace)
		if first := seen[id]; first == nil || id.name == "" {
			seen[id] = o
			unique = append(unique, o)
		} else if !reflect.DeepEqual(first.Content, o.Content) {
			findings = append(findings, repeated(diag.Error, first, o))
		}
	}
	return unique, findings
}

func identify(root string, o *manifest.Object, namespace string) identity {
	return identity{root, o.GVK().Group, o.Kind(), cmp.Or(o.Namespace(), namespace), o.Name()}
}

func repeated(severity diag.Severity, first, again *manifest.Object) diag.Finding {
	return again.Finding(severity, "metadata.name", "duplicate-object",
		fmt.Sprintf("also defined, with different content, at %s", first.Position))
}
