package xos

import (
	"maps"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/document"
)

// object is a core Kubernetes object that stands for a record.
type object = unstructured.Unstructured

func newObject(kind, namespace, name string) *object {
	o := &object{}
	o.SetAPIVersion("v1")
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func addressOf(o *object) address {
	return address{schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(o.GetKind()) + "s"}, o.GetNamespace(), o.GetName()}
}

func describe(o *object) string {
	return o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName())
}

func apiPath(resource schema.GroupVersionResource, namespace, name string) string {
	root := "/apis/" + resource.Group
	if resource.Group == "" {
		root = "/api"
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(root, resource.Version, namespace, resource.Resource, name)
}

// annotate sets an annotation, or removes it if the value is empty.
func annotate(o *object, name, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	if annotations[name] = value; value == "" {
		delete(annotations, name)
	}
	o.SetAnnotations(annotations)
}

// managersOf lists who has set a field, whose path is spelt as in managedFields.
func managersOf(live *object, path ...string) (managers []string) {
	for _, listed := range document.Field[[]any](live.Object, "metadata", "managedFields") {
		if entry, _ := listed.(map[string]any); document.Field[any](document.Field[map[string]any](entry, "fieldsV1"), path...) != nil {
			managers = append(managers, document.Field[string](entry, "manager"))
		}
	}
	return managers
}
