package schema

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// maxDepth is far beyond real CRDs, which nest about 20 deep.
const maxDepth = 100

// reader turns one CRD's OpenAPI into types, collecting what is wrong with it.
type reader struct {
	report func(severity diag.Severity, field, message string)
	// path holds the pieces of the current field, joined only for a finding.
	path  []string
	depth int
}

func (r *reader) enter(pieces ...string) (leave func()) {
	before := len(r.path)
	r.path = append(r.path, pieces...)
	return func() { r.path = r.path[:before] }
}

func (r *reader) failf(format string, args ...any) {
	r.report(diag.Error, strings.Join(r.path, ""), fmt.Sprintf(format, args...))
}

var shapes = map[string]Shape{
	"object": Object, "array": Array, "string": String, "integer": Integer, "number": Number, "boolean": Boolean,
}

// read reads a schema. A branch only narrows the type that it belongs to.
func (r *reader) read(value any, branch bool) *Type {
	t := &Type{}
	if r.depth++; r.depth > maxDepth {
		r.failf("schemas may nest at most %d deep", maxDepth)
		value = nil
	}
	node := as[map[string]any](r, value, "a schema")
	for keyword, value := range node {
		if value != nil {
			r.path = append(r.path, ".", keyword)
			r.keyword(t, keyword, value, branch)
			r.path = r.path[:len(r.path)-2]
		}
	}
	r.depth--
	// The server holds a null to the enum too, and finds it in none, even one that lists it.
	t.Nullable = t.Nullable && len(t.Enum) == 0
	for i := range t.Fields {
		_, t.Fields[i].Required = slices.BinarySearch(t.Required, t.Fields[i].Name)
	}
	if !branch {
		r.settleShape(t, node)
	}
	return t
}

// keyword is the table of keywords: each has a place in the model, or is named as having none.
func (r *reader) keyword(t *Type, keyword string, value any, branch bool) {
	switch keyword {
	case "type":
		name := r.text(value)
		shape, known := shapes[name]
		if !known && name != "" {
			r.failf("%q is not one of array, boolean, integer, number, object and string", name)
		}
		t.Shape = shape
	case "title":
		t.Title = r.text(value)
	case "description":
		t.Description = r.text(value)
	case "properties":
		t.Fields = r.fields(value, branch)
	case "required":
		t.Required = slices.Compact(slices.Sorted(slices.Values(r.texts(value))))
	case "items":
		t.Elem = r.read(value, branch)
	case "additionalProperties":
		if _, isBool := value.(bool); !isBool {
			t.Elem = r.read(value, branch)
		}
	case "nullable":
		t.Nullable = r.flag(value)
	case "default":
		t.Default = value
	case "enum":
		t.Enum = distinct(as[[]any](r, value, "a list"))
	case "format":
		t.Format = r.text(value)
	case "pattern":
		t.Pattern = r.text(value)
		if _, err := syntax.Parse(t.Pattern, syntax.Perl); err != nil {
			r.failf("%v", err)
		}
	case "minimum":
		t.Minimum = r.number(value)
	case "maximum":
		t.Maximum = r.number(value)
	case "multipleOf":
		if t.MultipleOf = r.number(value); *t.MultipleOf <= 0 {
			r.failf("must be above zero")
		}
	case "exclusiveMinimum":
		t.ExclusiveMinimum = r.flag(value)
	case "exclusiveMaximum":
		t.ExclusiveMaximum = r.flag(value)
	case "minLength":
		t.Length.Min = r.count(value)
	case "maxLength":
		t.Length.Max = r.count(value)
	case "minItems":
		t.Items.Min = r.count(value)
	case "maxItems":
		t.Items.Max = r.count(value)
	case "minProperties":
		t.Properties.Min = r.count(value)
	case "maxProperties":
		t.Properties.Max = r.count(value)
	case "allOf":
		t.AllOf = r.branches(value)
	case "anyOf":
		t.AnyOf = r.branches(value)
	case "oneOf":
		t.OneOf = r.branches(value)
	case "not":
		t.Not = r.read(value, true)
	case "x-kubernetes-preserve-unknown-fields":
		t.Open = r.flag(value)
	case "x-kubernetes-embedded-resource":
		t.Embedded = r.flag(value)
	case "x-kubernetes-list-type":
		t.ListType = r.text(value)
	case "x-kubernetes-list-map-keys":
		t.ListKeys = r.texts(value)
	case "x-kubernetes-validations":
		for _, item := range as[[]any](r, value, "a list") {
			rule := as[map[string]any](r, item, "a mapping")
			t.Rules = append(t.Rules, Rule{r.text(rule["rule"]), r.text(rule["message"])})
		}
	case "x-kubernetes-int-or-string", "uniqueItems":
		r.flag(value) // settleShape reads the first; the server allows the second only as false.
	case "x-kubernetes-map-type", "example", "externalDocs":
		// These say nothing about which values are valid.
	case "$ref", "$schema", "id", "definitions", "dependencies", "patternProperties", "additionalItems":
		r.failf("Kubernetes does not allow %s in a CRD", keyword)
	default:
		r.report(diag.Warning, strings.Join(r.path, ""), "Kubernetes has no such keyword, so it has no effect")
	}
}

func (r *reader) fields(value any, branch bool) []Field {
	properties := as[map[string]any](r, value, "a mapping")
	fields := make([]Field, 0, len(properties))
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		r.path = append(r.path, "[", name, "]")
		t := r.read(properties[name], branch)
		r.path = r.path[:len(r.path)-3]
		fields = append(fields, Field{Name: name, Description: t.Description, Default: t.Default, Type: t})
	}
	return fields
}

func (r *reader) branches(value any) []*Type {
	var types []*Type
	for i, item := range as[[]any](r, value, "a list") {
		leave := r.enter(fmt.Sprintf("[%d]", i))
		types = append(types, r.read(item, true))
		leave()
	}
	return types
}
