package schema

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// outlines reads from Kubernetes' Go types the little that Recognise compares: IDs,
// descriptions, field names and shapes. Kubernetes builds its OpenAPI definitions
// only all at once, which takes longer than the whole of a small job.
type outlines map[reflect.Type]*Type

// model is what Kubernetes' generators add to each struct of its API.
type model interface {
	OpenAPIModelName() string
	SwaggerDoc() map[string]string
}

func (o outlines) of(goType reflect.Type) *Type {
	switch goType {
	case reflect.TypeFor[metav1.ObjectMeta]():
		return ObjectMeta()
	case reflect.TypeFor[resource.Quantity]():
		return &Type{Shape: Quantity}
	case reflect.TypeFor[intstr.IntOrString]():
		return &Type{Shape: IntOrString}
	case reflect.TypeFor[metav1.Time]():
		return &Type{Shape: String}
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return o.of(goType.Elem())
	case reflect.Slice:
		return &Type{Shape: Array, Elem: o.of(goType.Elem())}
	case reflect.Map:
		return &Type{Shape: Map, Elem: o.of(goType.Elem())}
	case reflect.String:
		return &Type{Shape: String}
	case reflect.Bool:
		return &Type{Shape: Boolean}
	case reflect.Struct:
		if o[goType] == nil {
			o[goType] = o.ofStruct(goType)
		}
		return o[goType]
	}
	return &Type{Shape: Integer}
}

func (o outlines) ofStruct(goType reflect.Type) *Type {
	described := reflect.Zero(goType).Interface().(model)
	doc := described.SwaggerDoc()
	t := &Type{Shape: Object, ID: described.OpenAPIModelName(), Description: doc[""]}
	for goField := range goType.Fields() {
		name, options, _ := strings.Cut(goField.Tag.Get("json"), ",")
		required := options == "" && goField.Type.Kind() != reflect.Pointer
		fields := []Field{{Name: name, Description: doc[name], Required: required, Type: o.of(goField.Type)}}
		if name == "" { // An embedded struct gives its own fields.
			fields = fields[0].Type.Fields
		}
		for _, field := range fields {
			t.setField(field)
		}
	}
	return t
}
