package deploy

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/secret"
)

// resolve turns the bundle into items that know their address and what to send.
func (p *Plan) resolve(ctx context.Context, objects []*manifest.Object) error {
	var values []string
	for _, object := range objects {
		values = append(values, object.SecretValues()...)
	}
	p.redactor = secret.NewRedactor(values...)
	if p.options.Wait.Redact == nil {
		p.options.Wait.Redact = p.redact
	}

	objects = slices.DeleteFunc(p.prepareOwnKinds(objects), func(object *manifest.Object) bool {
		hook := parseHook(object.Content)
		if hook != nil && !hook.everRuns() {
			p.note(fmt.Sprintf("%s is a %s hook, and is not applied", object, strings.Join(hook.events, ", ")))
			return true
		}
		return false
	})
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
	p.autoscaled = autoscalerTargets(p.items)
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
		File: object.Position.File, Line: int64(object.Position.Line), Hook: it.hook != nil,
	}
	return it
}

// desiredContent is the object as it is sent. It shares all but the parts it changes with the source.
func desiredContent(it *item, owner string) map[string]any {
	content := maps.Clone(it.source.Content)
	metadata := maps.Clone(field[map[string]any](content, "metadata"))
	content["metadata"] = metadata
	// What `kubectl get` adds would tie the manifest to one past state of one cluster.
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "namespace"} {
		delete(metadata, key)
	}
	if it.Namespace != "" {
		metadata["namespace"] = it.Namespace
	}
	if it.HasStatus {
		delete(content, "status")
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok || metadata["annotations"] == nil {
		annotations = withEntries(annotations)
		for _, key := range []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", OwnerAnnotation} {
			delete(annotations, key)
		}
		if owner != "" {
			annotations[OwnerAnnotation] = owner
		}
		if metadata["annotations"] = annotations; len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if it.groupKind() == secretKind {
		encodeStringData(content)
	}
	if it.Kind == "ClusterRole" && content["aggregationRule"] != nil {
		delete(content, "rules") // a controller writes them
	}
	return content
}

// encodeStringData folds stringData into data. The server would too, but then
// nobody owns the keys, so that removed ones stay and edits go unseen.
func encodeStringData(content map[string]any) {
	plain, ok := content["stringData"].(map[string]any)
	data, isMap := content["data"].(map[string]any)
	if !ok || !isMap && content["data"] != nil {
		return
	}
	data = withEntries(data)
	for key, value := range plain {
		text, ok := value.(string)
		if !ok && value != nil {
			return // left for the check to refuse
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	content["data"] = data
	delete(content, "stringData")
}

// withEntries is a copy that can be written to, even of a nil map.
func withEntries(original map[string]any) map[string]any {
	copied := make(map[string]any, len(original)+1)
	maps.Copy(copied, original)
	return copied
}

// field is the value at a path, or the zero value if it is absent or of another type.
func field[T any](content map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	typed, _ := value.(T)
	return typed
}
