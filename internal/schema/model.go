// Package schema is the one model of Kubernetes kinds that every generator
// prints from, with its readers for CRDs, built-in kinds and davit's own.
//
// Kinds and types are shared between callers, so treat them as read-only.
package schema

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// Kind is one served version of a kind.
type Kind struct {
	// Group is empty for the core group.
	Group, Version, Name string
	// ListName is the kind of a list of these, where a CRD states it.
	ListName   string
	Namespaced bool
	Builtin    bool
	// Deprecation is the warning of a deprecated version, else empty.
	Deprecation string
	// Source is where the CRD was read; it is zero for a built-in kind.
	Source diag.Position
	// Root is an Object that always has the fields apiVersion, kind and
	// metadata. What a CRD demands of metadata is in Root.AllOf.
	Root *Type
}

// APIVersion is the value of an object's apiVersion field.
func (k *Kind) APIVersion() string {
	return strings.TrimPrefix(k.Group+"/"+k.Version, "/")
}

func (k *Kind) String() string { return k.APIVersion() + " " + k.Name }

// Shape is the sort of value that a type holds.
type Shape uint8

// The shapes.
const (
	// Any is a free-form value. The branches of AllOf, AnyOf, OneOf and Not are
	// Any too, unless they name a type; they may still have Fields and Elem,
	// which bind only values that are objects or arrays.
	Any Shape = iota
	// Object has Fields, and takes other keys only if it is Open.
	Object
	// Map has string keys and values of type Elem.
	Map
	// Array has items of type Elem.
	Array
	String
	Integer
	Number
	Boolean
	// IntOrString is an integer or a string.
	IntOrString
	// Quantity is a built-in kind's resource quantity: a string or any number.
	Quantity
)

// Type describes a value. A keyword binds only values of the sort that it
// speaks of: the Pattern of an IntOrString says nothing about integers.
type Type struct {
	Shape Shape
	// ID names a built-in object type, as in "io.k8s.api.core.v1.EnvVar". Such
	// types are shared by pointer, and one (JSONSchemaProps) contains itself.
	// Types read from CRDs form a tree, apart from the ObjectMeta in it.
	ID string
	// Title is the name that the schema's author gave the type.
	Title       string
	Description string

	// Fields are sorted by name.
	Fields []Field
	// Required lists the keys that an Object, a Map or a branch must have.
	Required []string
	// Open is set where unknown fields are preserved. An Open Object without
	// Fields is a free-form object.
	Open bool
	// Lenient is set on an Object somewhere inside an Open value. Server-side
	// apply takes unknown fields there too, though the server then drops them.
	Lenient bool
	// Embedded is set on a whole Kubernetes object inside another.
	Embedded bool
	Elem     *Type
	// ListType is "", "atomic", "set" or "map"; a "map" has ListKeys.
	ListType string
	ListKeys []string

	Nullable bool
	// Default, like the members of Enum, is JSON-like with int64 and float64.
	Default any
	// Enum has no repeats.
	Enum []any
	// Format is OpenAPI's: int32, int64, date-time, byte and so on.
	Format string
	// Pattern is an RE2 expression that is searched for, not anchored.
	Pattern string

	Minimum, Maximum, MultipleOf       *float64
	ExclusiveMinimum, ExclusiveMaximum bool
	// Length counts a string's code points; Items and Properties count members.
	Length, Items, Properties Range

	AllOf, AnyOf, OneOf []*Type
	Not                 *Type
	Rules               []Rule
}

// Field is a property of an object.
type Field struct {
	// Name is the name on the wire.
	Name        string
	Description string
	// Required is as the schema says; see Needed.
	Required bool
	Default  any
	Type     *Type
}

// Needed reports whether users must write the field. The server applies
// defaults before it validates, so a required field with one may be left out.
func (f Field) Needed() bool { return f.Required && f.Default == nil }

// Range bounds a count. A nil end is open.
type Range struct{ Min, Max *int64 }

// Rule is a CEL validation rule.
type Rule struct{ Expression, Message string }

// Field returns the field with this wire name, or nil.
func (t *Type) Field(name string) *Field {
	if i, found := t.search(name); found {
		return &t.Fields[i]
	}
	return nil
}

func (t *Type) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.Fields, name, func(f Field, name string) int { return strings.Compare(f.Name, name) })
}

// setField adds a field, or replaces the one of the same name.
func (t *Type) setField(field Field) {
	if i, found := t.search(field.Name); found {
		t.Fields[i] = field
	} else {
		t.Fields = slices.Insert(t.Fields, i, field)
	}
}

// FreeForm reports whether the schema says nothing of what is inside a value.
func (t *Type) FreeForm() bool {
	return t.Shape == Any || t.Shape == Object && t.Open && len(t.Fields) == 0
}

// TakesUnknown reports whether an Object is valid with fields that it does not declare.
func (t *Type) TakesUnknown() bool { return t.Open || t.Lenient }

// HasLogic reports whether the type has AllOf, AnyOf, OneOf or Not.
func (t *Type) HasLogic() bool {
	return len(t.AllOf)+len(t.AnyOf)+len(t.OneOf) > 0 || t.Not != nil
}

// ShortID is the last part of ID, as in "EnvVar".
func (t *Type) ShortID() string { return t.ID[strings.LastIndexByte(t.ID, '.')+1:] }

// String is the shape's name in JSON Schema, where it has one.
func (s Shape) String() string {
	return [...]string{
		Any: "any", Object: "object", Map: "object", Array: "array", String: "string", Integer: "integer",
		Number: "number", Boolean: "boolean", IntOrString: "int-or-string", Quantity: "quantity",
	}[s]
}
