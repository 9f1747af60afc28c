package schema

import (
	"reflect"
	"slices"
)

// settleShape decides what a structural schema's keywords amount to.
func (r *reader) settleShape(t *Type, node map[string]any) {
	additional := node["additionalProperties"]
	if node["x-kubernetes-int-or-string"] == true {
		t.Shape = IntOrString
		dropIntOrStringUnion(t)
	}
	if t.Shape == Any && !t.Open {
		switch {
		case len(t.Fields) > 0 || additional != nil:
			t.Shape = Object
		case t.Elem != nil:
			t.Shape = Array
		}
	}
	switch t.Shape {
	case Any:
		if additional != nil {
			t.Elem = nil // Elem would be taken for the items of an array.
		}
	case Array:
		if t.Elem == nil {
			t.Elem = &Type{}
		}
		// The server's pruning hands an array's openness down to its items.
		for elem := t.Elem; t.Open && elem != nil; elem = elem.Elem {
			elem.Open = true
			if elem.Shape != Array {
				break
			}
		}
	case Object:
		switch {
		case t.Elem != nil && len(t.Fields) > 0:
			r.failf("properties and additionalProperties exclude each other")
		case t.Elem != nil:
			t.Shape = Map
		case additional != nil:
			t.Open = additional == true
		}
		if t.Embedded && t.Shape == Object {
			completeResource(t)
		}
	}
}

func markLenient(t *Type, insideOpen bool) {
	if t.ID != "" {
		return
	}
	t.Lenient = insideOpen && t.Shape == Object
	for _, field := range t.Fields {
		markLenient(field.Type, insideOpen || t.Open)
	}
	if t.Elem != nil {
		markLenient(t.Elem, insideOpen || t.Open)
	}
}

// dropIntOrStringUnion removes the anyOf that only restates int-or-string.
func dropIntOrStringUnion(t *Type) {
	union := []*Type{{Shape: Integer}, {Shape: String}}
	if reflect.DeepEqual(t.AnyOf, union) {
		t.AnyOf = nil
	}
	if len(t.AllOf) > 0 && reflect.DeepEqual(t.AllOf[0], &Type{AnyOf: union}) {
		t.AllOf = t.AllOf[1:]
	}
}

// completeResource adds the fields that the server gives every whole object,
// whatever its schema declares.
func completeResource(t *Type) {
	for _, name := range []string{"apiVersion", "kind"} {
		if t.Field(name) == nil {
			t.setField(Field{Name: name, Type: &Type{Shape: String}})
		}
		t.Field(name).Required = true
		t.Required = append(t.Required, name)
	}
	t.Required = slices.Compact(slices.Sorted(slices.Values(t.Required)))

	metadata := Field{Name: "metadata", Type: ObjectMeta()}
	metadata.Description = "Standard object's metadata.\n\n" +
		"More info: <https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata>."
	metadata.Required = slices.Contains(t.Required, "metadata")
	if declared := t.Field("metadata"); declared != nil {
		if limits := metadataLimits(declared.Type); limits != nil {
			t.AllOf = append(t.AllOf, &Type{Fields: []Field{{Name: "metadata", Type: limits}}})
		}
	}
	t.setField(metadata)
}

// metadataLimits keeps what a schema demands of the name and generateName.
func metadataLimits(declared *Type) *Type {
	var fields []Field
	for _, name := range []string{"generateName", "name"} {
		if field := declared.Field(name); field != nil {
			t := field.Type
			limits := &Type{Pattern: t.Pattern, Length: t.Length, Enum: t.Enum, AllOf: t.AllOf, AnyOf: t.AnyOf, OneOf: t.OneOf, Not: t.Not}
			if !reflect.DeepEqual(limits, &Type{}) {
				fields = append(fields, Field{Name: name, Type: limits})
			}
		}
	}
	if fields == nil {
		return nil
	}
	return &Type{Fields: fields}
}
