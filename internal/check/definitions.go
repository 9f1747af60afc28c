package check

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/manifest"
)

// definition is a CRD, compiled one version at a time on first use.
type definition struct {
	source   *manifest.Object
	versions func() (map[string]func() (*kind, error), error)
}

type definitions map[schema.GroupKind]*definition

// Defines returns the kind that an object defines, if it is a CRD.
func Defines(object *manifest.Object) (schema.GroupKind, bool) {
	if object.Kind() != "CustomResourceDefinition" || object.APIVersion() != "apiextensions.k8s.io/v1" {
		return schema.GroupKind{}, false
	}
	group, _, _ := unstructured.NestedString(object.Content, "spec", "group")
	kind, _, _ := unstructured.NestedString(object.Content, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}, true
}

// With returns a Checker that also knows the CRDs among objects, which win over
// those it has. What is already compiled is shared.
func (c *Checker) With(objects []*manifest.Object) *Checker {
	extended := c
	for _, object := range objects {
		kind, ok := Defines(object)
		if !ok || c.definitions[kind] != nil && extended.definitions[kind].source == object {
			continue
		}
		if extended == c {
			extended = new(*c)
			extended.definitions = definitions{}
			maps.Copy(extended.definitions, c.definitions)
		}
		extended.definitions[kind] = newDefinition(object)
	}
	return extended
}

func (c *Checker) definitionOf(kind schema.GroupKind) *definition {
	if definition := c.definitions[kind]; definition != nil {
		return definition
	}
	if own := ownGroups()[kind.Group]; own != nil {
		return own()[kind]
	}
	return nil
}

// ownGroups parses the definitions of davit's own kinds, a group at a time.
var ownGroups = sync.OnceValue(func() map[string]func() definitions {
	groups := map[string]func() definitions{}
	files, _ := fs.Glob(crds.FS, "*.yaml") // The pattern is well formed.
	for _, file := range files {
		_, group, _ := strings.Cut(strings.TrimSuffix(file, ".yaml"), ".")
		groups[group] = sync.OnceValue(func() definitions {
			var objects []*manifest.Object
			for _, file := range files {
				if data, err := crds.FS.ReadFile(file); err == nil && strings.HasSuffix(file, "."+group+".yaml") {
					parsed, _ := manifest.Parse(file, data)
					objects = append(objects, parsed...)
				}
			}
			return new(Checker).With(objects).definitions
		})
	}
	return groups
})

func newDefinition(source *manifest.Object) *definition {
	return &definition{source: source, versions: sync.OnceValues(func() (map[string]func() (*kind, error), error) {
		if err := limitPatterns(source.Content); err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if problems := shape.Of(reflect.TypeOf(crd)).Decode(source.Content, crd); len(problems) > 0 {
			first := slices.MinFunc(problems, func(a, b shape.Problem) int { return strings.Compare(a.Field(), b.Field()) })
			return nil, fmt.Errorf("%s: %s", first.Field(), first.Message)
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		versions := map[string]func() (*kind, error){}
		for i := range crd.Spec.Versions {
			if version := &crd.Spec.Versions[i]; version.Served {
				versions[version.Name] = sync.OnceValues(func() (*kind, error) { return newCustom(crd, version) })
			}
		}
		return versions, nil
	})}
}

func (c *Checker) customKind(d *definition, gvk schema.GroupVersionKind) (*kind, refusal) {
	versions, err := d.versions()
	if err == nil && versions[gvk.Version] == nil {
		fix := ""
		if served := slices.Sorted(maps.Keys(versions)); len(served) > 0 {
			fix = "use `apiVersion: " + gvk.Group + "/" + slices.MaxFunc(served, version.CompareKubeAwareVersionStrings) + "`"
		}
		return nil, notServed("unserved-api", fix, "the CustomResourceDefinition does not serve %s", describe(gvk))
	}
	var k *kind
	if err == nil {
		k, err = versions[gvk.Version]()
	}
	if err != nil {
		return nil, c.unchecked("", "not checked, since its CustomResourceDefinition at %s cannot be used: %v", d.source.Position, err)
	}
	return k, refusal{}
}
