// Package terraform maps kinds to the provider's data sources, and values both
// ways: from a configuration to an object, and from an object to HCL.
package terraform

import (
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/internal/schema"
)

// Form is how a value is written in Terraform.
type Form uint8

// The forms.
const (
	String Form = iota
	Number
	Bool
	// IntOrString is a string in which digits mean an integer.
	IntOrString
	// Quantity is a string, as the server stores it, unless written "number(2)".
	Quantity
	// Dynamic is any value, or JSON text. It never lies under a List or a Map,
	// where Terraform would turn 80 beside "http" into "80".
	Dynamic
	// JSONText is any value, as jsonencode writes it.
	JSONText
	List
	Map
	Object
)

// Type is the Terraform type of a field. Types are shared, so treat them as read-only.
type Type struct {
	Form       Form
	Elem       *Type
	Attributes []*Attribute
}

// Attribute is a member of an Object.
type Attribute struct {
	Name string
	// Field is the name on the wire, and Declared what the schema says of it.
	Field     string
	Declared  *schema.Field
	Type      *Type
	Required  bool
	Sensitive bool
	// Spread marks the attribute that holds an open object's undeclared fields.
	Spread bool
}

// attributeOf returns the attribute that carries a field, or nil.
func (t *Type) attributeOf(field string) *Attribute {
	for _, a := range t.Attributes {
		if a.Spread || a.Field == field {
			return a // The spread comes last.
		}
	}
	return nil
}

// Cty is the type of the values that Terraform sends.
func (t *Type) Cty() cty.Type {
	switch t.Form {
	case Number:
		return cty.Number
	case Bool:
		return cty.Bool
	case Dynamic:
		return cty.DynamicPseudoType
	case List:
		return cty.List(t.Elem.Cty())
	case Map:
		return cty.Map(t.Elem.Cty())
	case Object:
		members := make(map[string]cty.Type, len(t.Attributes))
		for _, a := range t.Attributes {
			members[a.Name] = a.Type.Cty()
		}
		return cty.Object(members)
	}
	return cty.String
}

// Nested returns the Object that t is, or is directly a List or a Map of; else nil.
// Only the attributes of those can have descriptions and be sensitive.
func (t *Type) Nested() *Type {
	if t.Elem != nil {
		t = t.Elem
	}
	if t.Form != Object {
		return nil
	}
	return t
}

// sharedTypes holds the built-in object types by typeKey, since a pod's spec is in a dozen kinds.
var sharedTypes sync.Map

type typeKey struct {
	id           string
	inCollection bool
}

func typeOf(t *schema.Type, inCollection bool) *Type {
	if t.FreeForm() || containsItself(t) {
		return freeForm(inCollection)
	}
	switch t.Shape {
	case schema.Integer, schema.Number:
		return &Type{Form: Number}
	case schema.Boolean:
		return &Type{Form: Bool}
	case schema.IntOrString:
		return &Type{Form: IntOrString}
	case schema.Quantity:
		return &Type{Form: Quantity}
	case schema.Array:
		return &Type{Form: List, Elem: typeOf(t.Elem, true)}
	case schema.Map:
		return &Type{Form: Map, Elem: typeOf(t.Elem, true)}
	case schema.Object:
		return objectType(t, inCollection)
	}
	return &Type{Form: String}
}

// containsItself spots a type such as JSONSchemaProps, which Terraform's types cannot express.
func containsItself(t *schema.Type) bool {
	return t.ID != "" && slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return f.Type == t || f.Type.Elem == t })
}

func freeForm(inCollection bool) *Type {
	if inCollection {
		return &Type{Form: JSONText}
	}
	return &Type{Form: Dynamic}
}

func objectType(t *schema.Type, inCollection bool) *Type {
	if len(t.Fields) == 0 {
		// As a map it takes {}, and a stray key reaches the check instead of being dropped.
		return &Type{Form: Map, Elem: &Type{Form: String}}
	}
	if t.ID == "" {
		return &Type{Form: Object, Attributes: attributesOf(t, t.Fields, inCollection, false)}
	}
	key := typeKey{t.ID, inCollection}
	shared, found := sharedTypes.Load(key)
	if !found {
		shared, _ = sharedTypes.LoadOrStore(key, &Type{Form: Object, Attributes: attributesOf(t, t.Fields, inCollection, false)})
	}
	return shared.(*Type)
}

func attributesOf(owner *schema.Type, fields []schema.Field, inCollection, topLevel bool) []*Attribute {
	attributes := make([]*Attribute, 0, len(fields)+1)
	names := make([]string, 0, len(fields)+1)
	for i, field := range fields {
		attributes = append(attributes, &Attribute{
			Field: field.Name, Declared: &fields[i], Type: typeOf(field.Type, inCollection),
			// Kubernetes' OpenAPI calls some fields required that its server does not, so there the check decides.
			Required: owner.ID == "" && field.Needed() && !field.Type.Nullable,
		})
		names = append(names, attributeName(field.Name, topLevel))
	}
	if owner.Open {
		attributes = append(attributes, &Attribute{Spread: true, Type: freeForm(inCollection)})
		names = append(names, "additional_fields")
	}
	for i, name := range distinct(names) {
		attributes[i].Name = name
	}
	return attributes
}
