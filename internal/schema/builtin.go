package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	extensionsopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/generated/openapi"
)

const (
	objectMetaID = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
	quantityID   = "io.k8s.apimachinery.pkg.api.resource.Quantity"
)

// Builtin returns every kind that Kubernetes serves, in every version.
func Builtin() []*Kind { return builtinKinds() }

var builtinKinds = sync.OnceValue(func() []*Kind {
	c := newCatalog(openapi.GetOpenAPIDefinitions)
	c.types[objectMetaID] = ObjectMeta()
	var kinds []*Kind
	for _, api := range servedAPIs {
		namespaced := strings.Fields(api.namespaced)
		for _, name := range append(strings.Fields(api.cluster), namespaced...) {
			kinds = append(kinds, &Kind{
				Group: api.group, Version: api.version, Name: name, Builtin: true,
				Namespaced: slices.Contains(namespaced, name),
				Root:       c.named(api.idPrefix + "." + api.version + "." + name),
			})
		}
	}
	return kinds
})

// ObjectMeta is the type of every object's metadata.
func ObjectMeta() *Type { return objectMeta() }

// The server of custom resources has ObjectMeta among a tenth as many definitions.
var objectMeta = sync.OnceValue(func() *Type {
	return newCatalog(extensionsopenapi.GetOpenAPIDefinitions).named(objectMetaID)
})

// catalog converts Kubernetes' own OpenAPI definitions as they are asked for.
type catalog struct {
	definitions map[string]common.OpenAPIDefinition
	types       map[string]*Type
	// targets maps each reference in the definitions to the ID that it names.
	targets map[any]string
}

func newCatalog(definitions common.GetOpenAPIDefinitions) *catalog {
	c := &catalog{types: map[string]*Type{}, targets: map[any]string{}}
	refs := map[string]spec.Ref{}
	c.definitions = definitions(func(id string) spec.Ref {
		ref, seen := refs[id]
		if !seen {
			ref = spec.MustCreateRef("") // Only its identity matters, and parsing an ID takes time.
			refs[id], c.targets[ref.GetURL()] = ref, id
		}
		return ref
	})
	return c
}

// named returns the type with an ID such as "io.k8s.api.core.v1.EnvVar", or nil.
func (c *catalog) named(id string) *Type {
	if t := c.types[id]; t != nil {
		return t
	}
	definition, known := c.definitions[id]
	if !known {
		return nil
	}
	t := &Type{}
	c.types[id] = t // Before its fields, which may lead back to it.
	c.fill(t, &definition.Schema)
	switch short := id[strings.LastIndexByte(id, '.')+1:]; {
	case id == quantityID:
		*t = Type{Shape: Quantity}
	case t.Format == "int-or-string":
		*t = Type{Shape: IntOrString}
	case short == "RawExtension" || short == "FieldsV1":
		*t = Type{Shape: Object, Open: true}
	case t.Shape == Object:
		t.ID = id
	default:
		// Kubernetes writes an unset time as null.
		t.Description, t.Nullable = "", t.Format == "date-time"
	}
	return t
}

func (c *catalog) convert(s *spec.Schema) *Type {
	if url := s.Ref.GetURL(); url != nil {
		return c.named(c.targets[url])
	}
	t := &Type{}
	c.fill(t, s)
	return t
}

func (c *catalog) fill(t *Type, s *spec.Schema) {
	if len(s.Type) > 0 {
		t.Shape = shapes[s.Type[0]]
	}
	t.Description, t.Format, t.Enum = s.Description, s.Format, s.Enum
	t.Required = slices.Sorted(slices.Values(s.Required))
	t.ListType, _ = s.Extensions.GetString("x-kubernetes-list-type")
	t.ListKeys, _ = s.Extensions.GetStringSlice("x-kubernetes-list-map-keys")
	if s.Items != nil {
		t.Elem = c.convert(s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		t.Shape, t.Elem = Map, c.convert(s.AdditionalProperties.Schema)
	}
	t.Fields = slices.Grow(t.Fields, len(s.Properties))
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		t.Fields = append(t.Fields, Field{
			Name: name, Description: property.Description, Required: slices.Contains(s.Required, name),
			Default: statedDefault(property.Default), Type: c.convert(&property),
		})
	}
}

// statedDefault drops the defaults that only record Go's zero values.
func statedDefault(value any) any {
	v := reflect.ValueOf(value)
	switch {
	case value == nil, v.IsZero(), v.Kind() == reflect.Map && v.Len() == 0:
		return nil
	case v.CanInt():
		return v.Int()
	case v.Kind() == reflect.String:
		return v.String()
	}
	return value
}
