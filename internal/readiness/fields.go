package readiness

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fields reads a JSON-like object. What is absent or of another type reads as zero.
type Fields map[string]any

// At returns the value at a path.
func (f Fields) At(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(f, path...)
	return value
}

// Text returns the string at a path.
func (f Fields) Text(path ...string) string {
	text, _ := f.At(path...).(string)
	return text
}

// Int returns the number at a path. Some controllers write numbers as strings.
func (f Fields) Int(path ...string) (int64, bool) {
	switch value := f.At(path...).(type) {
	case int64:
		return value, true
	case float64:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

// Count returns the number at a path, or 0.
func (f Fields) Count(path ...string) int64 {
	number, _ := f.Int(path...)
	return number
}

// Map returns the object at a path.
func (f Fields) Map(path ...string) Fields {
	object, _ := f.At(path...).(map[string]any)
	return object
}

// List returns the objects in the list at a path.
func (f Fields) List(path ...string) []Fields {
	items, _ := f.At(path...).([]any)
	objects := make([]Fields, 0, len(items))
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// GVK returns the object's group, version and kind.
func (f Fields) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(f.Text("apiVersion"), f.Text("kind"))
}

// Condition returns the entry of status.conditions with the given type, or nil.
func (f Fields) Condition(name string) Fields {
	for _, condition := range f.List("status", "conditions") {
		if condition.Text("type") == name {
			return condition
		}
	}
	return nil
}

// Replicas returns spec.replicas, which defaults to 1.
func (f Fields) Replicas() int64 {
	if replicas, ok := f.Int("spec", "replicas"); ok {
		return replicas
	}
	return 1
}

// Observed reports whether a built-in controller has seen the latest spec.
func (f Fields) Observed() bool {
	return len(f.Map("status")) > 0 && f.Count("status", "observedGeneration") >= f.Count("metadata", "generation")
}

func (f Fields) holds() bool { return f.Text("status") == "True" }

// explanation joins the reason and message of a condition or a status.
func (f Fields) explanation() string { return join(": ", f.Text("reason"), f.Text("message")) }

func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" && (kept == nil || kept[len(kept)-1] != part) {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
