package xos

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/document"
)

const group = "xos.davit.dev"

// The kinds of record.
const (
	kindService           = "Service"
	kindKubernetesService = "KubernetesService"
	kindServicePort       = "ServicePort"
	kindTrustDomain       = "TrustDomain"
	kindPrincipal         = "Principal"
	kindSlice             = "Slice"
	kindImage             = "Image"
	kindConfigMap         = "KubernetesConfigMap"
	kindSecret            = "KubernetesSecret"
	kindConfigMount       = "KubernetesConfigVolumeMount"
	kindSecretMount       = "KubernetesSecretVolumeMount"
	kindInstance          = "KubernetesServiceInstance"
	kindResources         = "KubernetesResourceInstance"
)

// model says how one kind of record is kept in sync.
type model struct {
	// links maps each link field to the kind that it names. Service stands for KubernetesService too.
	links map[string]string
	// sync brings the cluster into line with the record. It is safe to repeat, and then writes nothing.
	sync func(*pass) error
	// remove takes away what the record made. Both are nil where a record makes nothing.
	remove func(*pass) error
	// shapesPods says that a change of the record can replace instances' pods.
	shapesPods bool
}

func models() map[string]model {
	type links = map[string]string
	owned, inDomain := links{"owner": kindService}, links{"trust_domain": kindTrustDomain}
	return map[string]model{
		kindService:           {sync: syncService, remove: removeObjects},
		kindKubernetesService: {sync: syncKubernetesService, remove: removeObjects},
		kindServicePort:       {links: links{"service": kindService}, sync: syncPort},
		kindTrustDomain:       {links: owned, sync: syncTrustDomain, remove: removeObjects, shapesPods: true},
		kindPrincipal:         {links: inDomain, sync: syncPrincipal, remove: removeObjects, shapesPods: true},
		kindConfigMap:         {links: inDomain, sync: syncConfigMap, remove: removeObjects, shapesPods: true},
		kindSecret:            {links: inDomain, sync: syncSecret, remove: removeObjects, shapesPods: true},
		kindConfigMount:       {links: links{"service_instance": kindInstance, "config": kindConfigMap}, shapesPods: true},
		kindSecretMount:       {links: links{"service_instance": kindInstance, "secret": kindSecret}, shapesPods: true},
		kindResources:         {links: owned, sync: syncResources, remove: removeResources},
		kindImage:             {shapesPods: true},
		kindSlice: {
			links:      links{"trust_domain": kindTrustDomain, "principal": kindPrincipal, "service": kindService},
			shapesPods: true,
		},
		kindInstance: {
			links: links{"owner": kindService, "slice": kindSlice, "image": kindImage},
			sync:  syncInstance, remove: removeObjects,
		},
	}
}

func kindOf(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}
}

func resourceOf(kind string) schema.GroupVersionResource {
	return kindOf(kind).GroupVersion().WithResource(strings.ToLower(kind) + "s")
}

// record is a record of any kind. Those from the cache are shared, and must not be changed.
type record struct{ *unstructured.Unstructured }

func newRecord(kind string) record {
	r := record{&unstructured.Unstructured{}}
	r.SetGroupVersionKind(kindOf(kind))
	return r
}

type key struct{ kind, namespace, name string }

func (k key) String() string { return k.kind + "/" + k.namespace + "/" + k.name }

func (r record) key() key { return key{r.GetKind(), r.GetNamespace(), r.GetName()} }

func (r record) String() string { return r.GetKind() + " " + r.GetName() }

func (r record) text(name string) string { return document.Field[string](r.Object, "spec", name) }
func (r record) flag(name string) bool   { return document.Field[bool](r.Object, "spec", name) }

func (r record) texts(name string) []string {
	texts, _, _ := unstructured.NestedStringSlice(r.Object, "spec", name) // the schema sees to the type
	return texts
}

// name is that of the thing that the record stands for.
func (r record) name() string { return cmp.Or(r.text("name"), r.GetName()) }

func (r record) imported() bool { return r.GetLabels()[importedLabel] != "" && !r.flag("xos_managed") }

func (r record) deleting() bool { return r.GetDeletionTimestamp() != nil }

// active reports whether the synchronizer acts on the record.
func (r record) active() bool { return r.flag("xos_managed") && !r.flag("no_sync") }
