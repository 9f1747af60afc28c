package schema

import (
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// TakesNull reports whether null may stand for a value of this type: the server
// keeps it where the type is nullable, and otherwise replaces it with the default.
func (t *Type) TakesNull() bool {
	return t.Nullable || t.Default != nil || t.Shape == Any
}

// KeepsNull reports whether the server keeps a null in a field, where it then
// counts as present. The type may be nil.
func (t *Type) KeepsNull(name string) bool {
	return t != nil && t.Field(name) != nil && t.Field(name).Type.Nullable
}

// AsWritten restates a branch of host's logic for values as users write them.
// The server judges a value after giving it host's defaults; other validators do not.
func AsWritten(branch, host *Type) *Type {
	if host == nil {
		return branch
	}
	out := *branch
	all := func(branches []*Type) (written []*Type) {
		for _, b := range branches {
			written = append(written, AsWritten(b, host))
		}
		return written
	}
	out.AllOf, out.AnyOf, out.OneOf = all(branch.AllOf), all(branch.AnyOf), all(branch.OneOf)
	if branch.Not != nil {
		out.Not = AsWritten(branch.Not, host)
	}
	if branch.Elem != nil {
		out.Elem = AsWritten(branch.Elem, host.Elem)
	}
	out.Properties = host.writtenCount(branch.Properties)
	out.Required = slices.DeleteFunc(slices.Clone(branch.Required), func(name string) bool {
		declared := host.Field(name)
		return declared != nil && declared.Default != nil
	})
	out.Fields = slices.Clone(branch.Fields)
	for i, f := range branch.Fields {
		if declared := host.Field(f.Name); declared != nil {
			out.Fields[i].Type = AsWritten(f.Type, declared.Type)
			if declared.Default != nil && !f.Type.Allows(declared.Default) {
				out.Required = append(out.Required, f.Name)
			}
		}
	}
	return &out
}

// WrittenProperties bounds how many properties users must write, given that defaults count too.
func (t *Type) WrittenProperties() Range { return t.writtenCount(t.Properties) }

func (t *Type) writtenCount(count Range) Range {
	if count.Min != nil {
		least := *count.Min
		for _, f := range t.Fields {
			if f.Default != nil {
				least--
			}
		}
		count.Min = new(max(least, 0))
	}
	return count
}

// Allows reports whether a value meets the type's limits, by Kubernetes' own validator.
func (t *Type) Allows(value any) bool {
	s := t.limits()
	return validate.AgainstSchema(&s, value, strfmt.Default) == nil
}

func (t *Type) limits() spec.Schema {
	all := func(branches []*Type) (schemas []spec.Schema) {
		for _, b := range branches {
			schemas = append(schemas, b.limits())
		}
		return schemas
	}
	s := spec.SchemaProps{
		Enum: t.Enum, Format: t.Format, Pattern: t.Pattern, Required: t.Required, MultipleOf: t.MultipleOf,
		Minimum: t.Minimum, ExclusiveMinimum: t.ExclusiveMinimum, Maximum: t.Maximum, ExclusiveMaximum: t.ExclusiveMaximum,
		MinLength: t.Length.Min, MaxLength: t.Length.Max, MinItems: t.Items.Min, MaxItems: t.Items.Max,
		MinProperties: t.Properties.Min, MaxProperties: t.Properties.Max,
		AllOf: all(t.AllOf), AnyOf: all(t.AnyOf), OneOf: all(t.OneOf), Properties: map[string]spec.Schema{},
	}
	if t.Not != nil {
		s.Not = new(t.Not.limits())
	}
	if t.Elem != nil {
		s.Items = &spec.SchemaOrArray{Schema: new(t.Elem.limits())}
	}
	for _, f := range t.Fields {
		s.Properties[f.Name] = f.Type.limits()
	}
	return spec.Schema{SchemaProps: s}
}
