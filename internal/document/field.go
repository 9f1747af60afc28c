package document

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Field is the value at a path, or the zero value if it is absent or of another type.
func Field[T any](content map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	typed, _ := value.(T)
	return typed
}
