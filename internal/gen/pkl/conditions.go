package pkl

import (
	"math"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// These methods, with Contains, make printer a gen.Language.

func (p *printer) Is(v string, shape schema.Shape) string {
	return "(" + v + " is " + map[schema.Shape]string{
		schema.String: "String", schema.Integer: "Int", schema.Number: "Number", schema.Boolean: "Boolean",
		schema.Array: "Listing", schema.Object: "Typed|Dynamic|Mapping",
	}[shape] + ")"
}

func (p *printer) In(v string, values []any) string {
	for _, value := range values {
		switch value.(type) {
		case []any, map[string]any:
			p.helpers["fieldsOf"] = true
			return literal(values) + ".contains(" + p.call("plain", v) + ")"
		}
	}
	return literal(values) + ".contains(" + v + ")"
}

func (p *printer) HasFormat(v, format string) string {
	p.formats[format] = true
	return "is" + gen.Pascal(format) + "(" + v + ")"
}

func (p *printer) MultipleOf(v string, factor float64) string {
	if factor == math.Trunc(factor) {
		return v + " % " + gen.Number(factor) + " == 0"
	}
	quotient := "(" + v + " / " + gen.Number(factor) + ")"
	return "(" + quotient + " - " + quotient + ".round()).abs <= 1e-9 * " + quotient + ".abs"
}

func (p *printer) Size(v string, shape schema.Shape) string {
	if shape == schema.Object {
		v = p.call("fieldsOf", v)
	}
	return v + ".length"
}

func (p *printer) Has(v, name string, host *schema.Type) string {
	return p.Get(v, name, host) + " != null"
}

func (p *printer) Get(v, name string, host *schema.Type) string {
	if host != nil && host.Shape == schema.Object && !isOpen(host) && host.Field(name) != nil {
		return v + "." + identifier(name)
	}
	return p.call("fieldsOf", v) + ".getOrNull(" + quote(name) + ")"
}

func (p *printer) Every(v string, shape schema.Shape, member, test string) string {
	members := v + ".toList()"
	if shape == schema.Map {
		members = v + ".toMap().values"
	}
	return members + ".every((" + member + ") -> " + test + ")"
}

func (p *printer) ExactlyOne(tests []string) string {
	return p.call("exactlyOne", list(tests))
}
