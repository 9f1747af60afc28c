package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// resolve turns the bundle into items that know their address and what to send.
func (p *Plan) resolve(ctx context.Context, objects []*manifest.Object) error {
	p.secrets.bundle = objects
	objects = slices.DeleteFunc(p.prepareOwnKinds(GenerateNames(objects, p.options.Owner)), func(object *manifest.Object) bool {
		hook := parseHook(object.Content)
		if hook != nil && !hook.everRuns() {
			p.note(fmt.Sprintf("%s is a %s hook, and is not applied", object, strings.Join(hook.events, ", ")))
			return true
		}
		return false
	})
	if given := p.secrets.bundle; len(given) > 0 && len(objects) == 0 {
		p.report(given[0].Finding(diag.Error, "metadata.annotations", "empty", "the input has no objects but hooks that are never applied"))
	}
	served, err := p.client.Resources(ctx, kindsOf(objects))
	if err != nil {
		return err
	}
	promised := promisedResources(objects)

	p.byID = make(map[identity]*item, len(objects))
	var unknown []*manifest.Object
	for _, object := range objects {
		resource, isServed := served[object.GVK()]
		if !isServed {
			resource = promised[object.GVK()]
		}
		switch {
		case object.Encrypted:
			p.report(object.Finding(diag.Error, "sops", "encrypted", "this object is still encrypted"))
		case resource.Resource == "":
			unknown = append(unknown, object)
		case object.Name() == "":
			p.report(object.Finding(diag.Error, "metadata.name", "required", "name or generateName is required"))
		default:
			p.add(p.newItem(object, resource, isServed))
		}
	}
	sortByStage(p.items)
	return p.reportUnknown(ctx, unknown)
}

func kindsOf(objects []*manifest.Object) []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(objects))
	for i, object := range objects {
		kinds[i] = object.GVK()
	}
	return kinds
}

// promisedResources are those that the bundle's own CRDs will serve.
func promisedResources(objects []*manifest.Object) map[schema.GroupVersionKind]cluster.Resource {
	promised := map[schema.GroupVersionKind]cluster.Resource{}
	for _, object := range objects {
		if object.GVK().GroupKind() != crdKind {
			continue
		}
		spec := mapAt(object.Content, "spec")
		for _, version := range mapsAt(spec, "versions") {
			if !document.Field[bool](version, "served") {
				continue
			}
			groupVersion := schema.GroupVersion{Group: textAt(spec, "group"), Version: textAt(version, "name")}
			kind := textAt(spec, "names", "kind")
			promised[groupVersion.WithKind(kind)] = cluster.Resource{
				GroupVersionResource: groupVersion.WithResource(textAt(spec, "names", "plural")),
				Kind:                 kind,
				Namespaced:           textAt(spec, "scope") == "Namespaced",
				HasStatus:            mapAt(version, "subresources", "status") != nil,
			}
		}
	}
	return promised
}

func (p *Plan) newItem(object *manifest.Object, resource cluster.Resource, served bool) *item {
	it := &item{Address: cluster.Address{Resource: resource, Name: object.Name()}, source: object, served: served, hook: parseHook(object.Content)}
	if resource.Namespaced {
		it.Namespace = cmp.Or(object.Namespace(), p.options.Namespace, p.client.Namespace)
	}
	it.desired = desiredContent(it, p.options.Owner)
	it.entry = release.Entry{
		APIVersion: object.APIVersion(), Kind: it.Kind, Namespace: it.Namespace, Name: it.Name,
		File: object.Position.File, Line: int64(object.Position.Line), Hook: it.hook != nil, Decrypted: object.Decrypted() != nil,
	}
	return it
}
