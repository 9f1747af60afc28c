package xos

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// remove takes away what the record made. It is nil where a record makes nothing.
	remove func(*pass) error
}

func models() map[string]model {
	inDomain := map[string]string{"trust_domain": kindTrustDomain}
	return map[string]model{
		kindService:           {nil, syncService, removeObjects},
		kindKubernetesService: {nil, syncKubernetesService, removeObjects},
		kindServicePort:       {map[string]string{"service": kindService}, syncPort, nil},
		kindTrustDomain:       {map[string]string{"owner": kindService}, syncTrustDomain, removeObjects},
		kindPrincipal:         {inDomain, syncPrincipal, removeObjects},
		kindSlice:             {map[string]string{"trust_domain": kindTrustDomain, "principal": kindPrincipal, "service": kindService}, syncPodInput, nil},
		kindImage:             {nil, syncPodInput, nil},
		kindConfigMap:         {inDomain, syncConfigMap, removeObjects},
		kindSecret:            {inDomain, syncSecret, removeObjects},
		kindConfigMount:       {map[string]string{"service_instance": kindInstance, "config": kindConfigMap}, syncPodInput, nil},
		kindSecretMount:       {map[string]string{"service_instance": kindInstance, "secret": kindSecret}, syncPodInput, nil},
		kindInstance:          {map[string]string{"owner": kindService, "slice": kindSlice, "image": kindImage}, syncInstance, removeObjects},
		kindResources:         {map[string]string{"owner": kindService}, syncResources, removeResources},
	}
}

func kindOf(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}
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

func (r record) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(r.GetKind()) + "s"}
}

// field returns the zero value for a field that is not set.
func field[T any](content map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	typed, _ := value.(T)
	return typed
}

func (r record) text(name string) string { return field[string](r.Object, "spec", name) }
func (r record) flag(name string) bool   { return field[bool](r.Object, "spec", name) }

func (r record) texts(name string) []string {
	texts, _, _ := unstructured.NestedStringSlice(r.Object, "spec", name) // the schema sees to the type
	return texts
}

// name is that of the thing that the record stands for.
func (r record) name() string { return cmp.Or(r.text("name"), r.GetName()) }

func (r record) imported() bool { return r.GetLabels()[importedLabel] != "" && !r.flag("xos_managed") }

// active reports whether the synchronizer acts on the record.
func (r record) active() bool { return r.flag("xos_managed") && !r.flag("no_sync") }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// asLabel returns text if it is a DNS label, and else one that stands for it.
func asLabel(text string) string {
	if label := slug(text, 63); label == text {
		return label
	}
	return uniqueLabel(text, text)
}

func uniqueLabel(readable, identity string) string {
	return strings.TrimPrefix(slug(readable, 50)+"-"+digest(identity), "-")
}

func slug(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(text[:min(len(text), limit)], "-")
}
