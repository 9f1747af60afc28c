package lint

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

type identity struct{ group, kind, namespace, name string }

// definition stands for an object in a few words, as there is one for every object read.
type definition struct {
	hash uint64
	manifest.Ref
}

var seed = sync.OnceValue(maphash.MakeSeed)

func (id identity) hash() uint64 { return maphash.Comparable(seed(), id) }

func identify(o *manifest.Object, namespace string) identity {
	return identity{groupOf(o.APIVersion()), o.Kind(), cmp.Or(o.Namespace(), namespace), o.Name()}
}

func groupOf(apiVersion string) string {
	return apiVersion[:max(strings.IndexByte(apiVersion, '/'), 0)]
}

// Unique drops exact repeats of an object, and gives an error for each repeat that differs.
func Unique(objects []*manifest.Object, namespace string) ([]*manifest.Object, []diag.Finding) {
	return unique(objects, namespace, diag.Error)
}

func unique(objects []*manifest.Object, namespace string, severity diag.Severity) (kept []*manifest.Object, findings []diag.Finding) {
	seen := map[identity]*manifest.Object{}
	for _, o := range objects {
		id := identify(o, namespace)
		if first := seen[id]; first == nil || id.name == "" {
			seen[id] = o
			kept = append(kept, o)
		} else if !reflect.DeepEqual(withoutNamespace(first), withoutNamespace(o)) && !o.Concealed("metadata.name") {
			findings = append(findings, o.Finding(severity, "metadata.name", "duplicate-object",
				fmt.Sprintf("also defined, with different content, at %s", first.Position)))
		}
	}
	return kept, findings
}

// withoutNamespace lets an object that names the namespace equal one that takes it by default.
func withoutNamespace(o *manifest.Object) fields {
	content, metadata := maps.Clone(o.Content), maps.Clone(mapAt(o.Content, "metadata"))
	delete(metadata, "namespace")
	content["metadata"] = metadata
	return content
}

func (f *facts) repeats(namespace string) (findings []diag.Finding) {
	slices.SortFunc(f.definitions, func(a, b definition) int { return cmp.Compare(a.hash, b.hash) })
	for rest := f.definitions; len(rest) > 0; {
		alike := 1
		for alike < len(rest) && rest[alike].hash == rest[0].hash {
			alike++
		}
		if alike > 1 {
			objects := make([]*manifest.Object, alike)
			for i := range objects {
				objects[i] = rest[i].Object()
			}
			slices.SortFunc(objects, func(a, b *manifest.Object) int { return comparePositions(a.Position, b.Position) })
			_, found := unique(objects, namespace, diag.Warning)
			findings = append(findings, found...)
		}
		rest = rest[alike:]
	}
	return findings
}

func comparePositions(a, b diag.Position) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}
