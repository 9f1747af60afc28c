package shape

import (
	"reflect"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OfCustom returns the shape of a custom resource.
func OfCustom(root *schema.Structural) *Shape { return ofStructural(root, true, false) }

// The server lets x-kubernetes-preserve-unknown-fields open everything below it.
func ofStructural(s *schema.Structural, resource, open bool) *Shape {
	if s == nil {
		return &Shape{free: true}
	}
	open = open || s.XPreserveUnknownFields
	switch s.Type {
	case "boolean":
		return &Shape{scalar: boolScalar}
	case "integer", "number":
		return &Shape{scalar: numberScalar}
	case "string":
		if v := s.ValueValidation; v != nil && v.Format != "" && v.Format != "byte" {
			return &Shape{scalar: anyScalar}
		}
		return &Shape{scalar: stringScalar}
	case "array":
		return ofArray(s, open)
	case "object":
		return ofObject(s, resource || s.XEmbeddedResource, open)
	}
	return &Shape{free: true}
}

func ofArray(s *schema.Structural, open bool) *Shape {
	list := &Shape{items: ofStructural(s.Items, false, open)}
	list.set = s.XListType != nil && *s.XListType == "set"
	for _, name := range s.XListMapKeys {
		key := listKey{name: name}
		if s.Items != nil {
			key.byDefault = s.Items.Properties[name].Default.Object
		}
		list.keys = append(list.keys, key)
	}
	return list
}

func ofObject(s *schema.Structural, resource, open bool) *Shape {
	object := &Shape{isMap: true, fields: make(map[string]*member, len(s.Properties))}
	for name, property := range s.Properties {
		object.fields[name] = &member{shape: ofStructural(&property, false, open)}
	}
	if resource {
		object.fields["apiVersion"] = &member{shape: &Shape{scalar: stringScalar}}
		object.fields["kind"] = object.fields["apiVersion"]
		object.fields["metadata"] = &member{shape: Of(reflect.TypeFor[metav1.ObjectMeta]())}
	}
	switch more := s.AdditionalProperties; {
	case more != nil && (more.Structural != nil || more.Bool):
		object.rest = ofStructural(more.Structural, false, open)
	case more == nil && (open || len(object.fields) == 0):
		object.rest = &Shape{free: true}
	}
	return object
}
