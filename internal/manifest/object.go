// Package manifest turns files, directories and standard input into objects
// that know where each of their fields was written.
package manifest

import (
	"encoding/json"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/secret"
)

// Object is one Kubernetes object. Its methods are safe for concurrent use.
type Object struct {
	// Content is JSON-like: whole numbers are int64 and others float64.
	Content  map[string]any
	Position diag.Position
	// Encrypted marks an object from a SOPS file that was not decrypted. Its
	// encrypted values are stand-ins (see Concealed), and it must never be applied.
	Encrypted bool

	origin origin
	sops   *sopsValues
	hiding atomic.Value // *hiding
}

// New makes an object that has no source text. Its findings all point at one place.
func New(content map[string]any, at diag.Position) *Object {
	return &Object{Content: content, Position: at}
}

// WithContent returns an object with other content, whose fields are still found in o's source.
func (o *Object) WithContent(content map[string]any) *Object {
	changed := Object{Content: content, Position: o.Position, Encrypted: o.Encrypted, origin: o.origin, sops: o.sops}
	if written, ok := o.origin.(*written); ok {
		changed.origin = rewritten{written}
	}
	return &changed
}

// APIVersion is the object's apiVersion.
func (o *Object) APIVersion() string { return stringAt(o.Content, "apiVersion") }

// Kind is the object's kind.
func (o *Object) Kind() string { return stringAt(o.Content, "kind") }

// Namespace is the namespace that the object itself names, if any.
func (o *Object) Namespace() string { return stringAt(mapAt(o.Content, "metadata"), "namespace") }

// Name is the object's name.
func (o *Object) Name() string { return stringAt(mapAt(o.Content, "metadata"), "name") }

// GVK is the object's group, version and kind.
func (o *Object) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind())
}

// String names the object, as in "Deployment shop/web".
func (o *Object) String() string { return diag.ObjectName(o.Kind(), o.Namespace(), o.Name()) }

// JSON is the content as compact JSON with sorted keys.
func (o *Object) JSON() []byte {
	// JSON-like content always has a JSON form.
	data, _ := json.Marshal(o.Content)
	return data
}

// SecretValues lists the values that must not be shown: those that
// secret.Values knows, and all that SOPS decrypted.
func (o *Object) SecretValues() []string {
	values := secret.Values(o.Content)
	if o.sops != nil && !o.Encrypted {
		values = slices.Concat(values, o.sops.plain)
	}
	return values
}

func stringAt(content map[string]any, key string) string {
	text, _ := content[key].(string)
	return text
}

func mapAt(content map[string]any, key string) map[string]any {
	entries, _ := content[key].(map[string]any)
	return entries
}

func listAt(content map[string]any, key string) []any {
	items, _ := content[key].([]any)
	return items
}

// Ref stands for an object at the cost of its source text alone, so that a
// streaming caller can come back to the few objects that it needs again.
type Ref struct {
	source *source
	kept   *Object
}

// Ref returns a reference to o, whose Content must be as it was read.
func (o *Object) Ref() Ref {
	if w, ok := o.origin.(*written); ok && w.path == nil && !w.bare && o.sops == nil {
		return Ref{source: w.source}
	}
	return Ref{kept: o}
}

// Object reads the object again.
func (r Ref) Object() *Object {
	if r.source == nil {
		return r.kept
	}
	value, _ := r.source.Value()
	return r.source.object(value.(map[string]any), nil)
}
