package gen

import (
	"slices"
	"strconv"

	"davit.dev/davit/internal/schema"
)

// Language spells tests on a value, given the expression v that holds it.
// Conditions does the reasoning once, for every language that can enforce limits.
type Language interface {
	// Is tests for a String, Integer, Number, Boolean, Array or Object.
	Is(v string, shape schema.Shape) string
	In(v string, values []any) string
	Contains(v, pattern string) string
	// HasFormat tests for the outline that FormatPattern gives.
	HasFormat(v, format string) string
	MultipleOf(v string, factor float64) string
	// Size counts the code points, items or properties of a String, Array or Object.
	Size(v string, shape schema.Shape) string
	// Has and Get reach a property of a value whose declared type is host, or nil if unknown.
	Has(v, name string, host *schema.Type) string
	Get(v, name string, host *schema.Type) string
	// Every tests each member of an Array or Map, which test knows by the name member.
	Every(v string, shape schema.Shape, member, test string) string
	ExactlyOne(tests []string) string
}

// Condition is one thing that a value must satisfy.
type Condition struct {
	// Test is an expression, in which &&, ||, ! and comparisons are as in C.
	Test string
	// Demand says what is wanted, as in "must be at least 1", and never quotes the value.
	Demand string
	// Keyword and Limit are set where the condition is one keyword on a value of
	// one known shape, as in "minimum" and "1", so that a language can give it a name.
	Keyword, Limit string
}

// Conditions lists what a value of type t must satisfy beyond having its shape,
// being in its enum and having distinct items.
func Conditions(language Language, v string, t *schema.Type) []Condition {
	c := conditioner{Language: language}
	own := *t
	own.Properties = t.WrittenProperties()
	conditions := c.limits(v, &own, t)
	for _, name := range t.Required {
		if t.Field(name) == nil {
			conditions = append(conditions, Condition{Test: c.Has(v, name, t), Demand: "must have the key " + JSON(name)})
		}
	}
	if t.HasLogic() {
		logic := &schema.Type{AllOf: t.AllOf, AnyOf: t.AnyOf, OneOf: t.OneOf, Not: t.Not}
		conditions = append(conditions, c.logic(v, schema.AsWritten(logic, t), t)...)
	}
	return conditions
}

type conditioner struct {
	Language
	depth int
}

// limits turns the bounds in t into conditions on a value whose declared type is host.
func (c conditioner) limits(v string, t, host *schema.Type) []Condition {
	var conditions []Condition
	add := func(shape schema.Shape, keyword, limit, test, demand string) {
		if guarded, applies := c.when(v, host, shape, test); applies && guarded == test {
			conditions = append(conditions, Condition{test, demand, keyword, limit})
		} else if applies {
			conditions = append(conditions, Condition{Test: guarded, Demand: demand})
		}
	}
	bound := func(limit *float64, applies bool, keyword, operator, words string) {
		if limit != nil && applies {
			n := Number(*limit)
			add(schema.Number, keyword, n, v+" "+operator+" "+n, "must be "+words+" "+n)
		}
	}
	size := func(shape schema.Shape, limit schema.Range, keyword, unit string) {
		if limit.Min != nil && *limit.Min > 0 {
			n := strconv.FormatInt(*limit.Min, 10)
			add(shape, "min"+keyword, n, c.Size(v, shape)+" >= "+n, "must have at least "+n+" "+unit)
		}
		if limit.Max != nil {
			n := strconv.FormatInt(*limit.Max, 10)
			add(shape, "max"+keyword, n, c.Size(v, shape)+" <= "+n, "must have at most "+n+" "+unit)
		}
	}
	bound(t.Minimum, !t.ExclusiveMinimum, "minimum", ">=", "at least")
	bound(t.Minimum, t.ExclusiveMinimum, "exclusiveMinimum", ">", "above")
	bound(t.Maximum, !t.ExclusiveMaximum, "maximum", "<=", "at most")
	bound(t.Maximum, t.ExclusiveMaximum, "exclusiveMaximum", "<", "below")
	if t.MultipleOf != nil {
		n := Number(*t.MultipleOf)
		add(schema.Number, "multipleOf", n, c.MultipleOf(v, *t.MultipleOf), "must be a multiple of "+n)
	}
	size(schema.String, t.Length, "Length", "character(s)")
	size(schema.Array, t.Items, "Items", "item(s)")
	size(schema.Object, t.Properties, "Properties", "field(s)")
	if t.Pattern != "" {
		add(schema.String, "pattern", t.Pattern, c.Contains(v, t.Pattern), "must match "+t.Pattern)
	}
	if FormatPattern(t.Format) != "" {
		add(schema.String, "format", t.Format, c.HasFormat(v, t.Format), "must have the format "+t.Format)
	}
	return conditions
}

// when restricts a test to values of one shape, as far as host leaves the shape open.
func (c conditioner) when(v string, host *schema.Type, shape schema.Shape, test string) (guarded string, applies bool) {
	possible := []schema.Shape{schema.String, schema.Number, schema.Array, schema.Object}
	if host != nil {
		switch host.Shape {
		case schema.Any:
		case schema.IntOrString, schema.Quantity:
			possible = possible[:2]
		case schema.Integer:
			return test, shape == schema.Number
		case schema.Map:
			return test, shape == schema.Object
		default:
			return test, shape == host.Shape
		}
	}
	return "(!(" + c.Is(v, shape) + ") || " + test + ")", slices.Contains(possible, shape)
}
