package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/manifest"
)

// Against pairs objects with those that they replace.
type Against struct {
	namespace string
	old       map[identity][]earlier
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

type earlier struct {
	where   string
	content map[string]any
}

// NewAgainst indexes old objects. namespace is that of objects that name none.
func NewAgainst(bundles []*manifest.Bundle, namespace string) *Against {
	a := &Against{namespace: cmp.Or(namespace, "default"), old: map[identity][]earlier{}}
	for _, bundle := range bundles {
		for _, object := range bundle.Objects {
			id := a.identify(object)
			a.old[id] = append(a.old[id], earlier{cmp.Or(bundle.Root, object.Position.File), object.Content})
		}
	}
	return a
}

func (a *Against) identify(object *manifest.Object) identity {
	gvk := object.GVK()
	id := identity{gvk.GroupKind(), cmp.Or(object.Namespace(), a.namespace), object.Name()}
	if strategy := strategies()[object.APIVersion()][gvk.Kind]; strategy != nil && !strategy.NamespaceScoped() {
		id.namespace = ""
	}
	return id
}

// find returns the old object or nil. Where several environments have one of
// that name, it takes the one whose path ends most like the new one's.
func (a *Against) find(root string, object *manifest.Object) map[string]any {
	// Stand-ins for encrypted values cannot be compared.
	if a == nil || object.Encrypted {
		return nil
	}
	candidates := a.old[a.identify(object)]
	if len(candidates) == 0 {
		return nil
	}
	where := cmp.Or(root, object.Position.File)
	return slices.MaxFunc(candidates, func(x, y earlier) int { return sharedTail(x.where, where) - sharedTail(y.where, where) }).content
}

func sharedTail(a, b string) (count int) {
	x, y := strings.Split(filepath.ToSlash(a), "/"), strings.Split(filepath.ToSlash(b), "/")
	for count < min(len(x), len(y)) && x[len(x)-1-count] == y[len(y)-1-count] {
		count++
	}
	return count
}
