package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// resolve turns the bundle into items that know their address and what to send.
func (p *Plan) resolve(ctx context.Context, objects []*manifest.Object) error {
	p.secrets.bundle = objects
	objects = slices.DeleteFunc(p.prepareOwnKinds(objects), func(object *manifest.Object) bool {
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
	served, err := p.discover(ctx, objects)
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
			p.report(object.Finding(diag.Error, "metadata.name", "required", "a name is required: server-side apply cannot use generateName"))
		default:
			p.add(p.newItem(object, resource, isServed))
		}
	}
	sortByStage(p.items)
	return p.reportUnknown(ctx, unknown)
}

func (p *Plan) discover(ctx context.Context, objects []*manifest.Object) (map[schema.GroupVersionKind]cluster.Resource, error) {
	kinds := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		kinds[object.GVK()] = true
	}
	var mutex sync.Mutex
	served := map[schema.GroupVersionKind]cluster.Resource{}
	return served, each(ctx, slices.Collect(maps.Keys(kinds)), func(kind schema.GroupVersionKind) error {
		resource, err := p.client.Resource(ctx, kind)
		if meta.IsNoMatchError(err) || apierrors.IsBadRequest(err) {
			return nil
		}
		mutex.Lock()
		defer mutex.Unlock()
		served[kind] = resource
		return err
	})
}

// promisedResources are those that the bundle's own CRDs will serve.
func promisedResources(objects []*manifest.Object) map[schema.GroupVersionKind]cluster.Resource {
	promised := map[schema.GroupVersionKind]cluster.Resource{}
	for _, object := range objects {
		if object.GVK().GroupKind() != crdKind {
			continue
		}
		spec := field[map[string]any](object.Content, "spec")
		for _, listed := range field[[]any](spec, "versions") {
			version, _ := listed.(map[string]any)
			if !field[bool](version, "served") {
				continue
			}
			groupVersion := schema.GroupVersion{Group: field[string](spec, "group"), Version: field[string](version, "name")}
			kind := field[string](spec, "names", "kind")
			promised[groupVersion.WithKind(kind)] = cluster.Resource{
				GroupVersionResource: groupVersion.WithResource(field[string](spec, "names", "plural")),
				Kind:                 kind,
				Namespaced:           field[string](spec, "scope") == "Namespaced",
				HasStatus:            field[map[string]any](version, "subresources", "status") != nil,
			}
		}
	}
	return promised
}

func (p *Plan) add(it *item) {
	first := p.byID[it.identity()]
	if first == nil {
		p.byID[it.identity()] = it
		p.items = append(p.items, it)
	} else if !reflect.DeepEqual(first.desired, it.desired) {
		p.report(it.source.Finding(diag.Error, "metadata.name", "defined-twice",
			fmt.Sprintf("%s is also defined at %s, with different content", it, first.source.Position)))
	}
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
