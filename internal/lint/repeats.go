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

// differing warns of each repeat of an object that is not exact.
func differing(objects []*manifest.Object, namespace string) (findings []diag.Finding) {
	seen := map[identity]*manifest.Object{}
	for _, o := range objects {
		id := identify(o, namespace)
		if first := seen[id]; first == nil {
			seen[id] = o
		} else if !reflect.DeepEqual(withoutNamespace(first), withoutNamespace(o)) {
			message := fmt.Sprintf("also defined, with different content, at %s", first.Position)
			findings = warn(findings, o, "metadata.name", "duplicate-object", message, "")
		}
	}
	return findings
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
			findings = append(findings, differing(objects, namespace)...)
		}
		rest = rest[alike:]
	}
	return findings
}

func comparePositions(a, b diag.Position) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}
