package nickel

import (
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// These methods make printer a gen.Language.

func (p *printer) std(function string) string { return p.helper("std") + "." + function + " " }

func (p *printer) Is(v string, shape schema.Shape) string {
	if shape == schema.Integer {
		return "(" + p.std("is_number") + v + " && " + p.std("number.is_integer") + v + ")"
	}
	return p.std(map[schema.Shape]string{
		schema.String: "is_string", schema.Number: "is_number", schema.Boolean: "is_bool",
		schema.Array: "is_array", schema.Object: "is_record",
	}[shape]) + "(" + p.helper("untag") + " " + v + ")"
}

func (p *printer) In(v string, values []any) string {
	return p.std("array.elem") + "(" + p.helper("untag") + " " + v + ") " + literal(values)
}

// text is v as a string. Only a value inside another can be a tag by now.
func (p *printer) text(v string) string {
	if v == "value" {
		return v
	}
	return "(" + p.helper("untag") + " " + v + ")"
}

func (p *printer) Contains(v, pattern string) string {
	var tests []string
	for _, part := range withinSizeLimit(pattern) {
		tests = append(tests, p.helper("contains")+" "+regex(part)+" "+p.text(v))
	}
	return "(" + strings.Join(tests, " && ") + ")"
}

func (p *printer) HasFormat(v, format string) string {
	p.formats[format] = true
	return p.helper("has_format") + " " + quote(format) + " " + p.text(v)
}

func (p *printer) MultipleOf(v string, factor float64) string {
	return v + " % " + gen.Number(factor) + " == 0"
}

func (p *printer) Size(v string, shape schema.Shape) string {
	switch shape {
	case schema.String:
		return p.helper("code_points") + " " + p.text(v)
	case schema.Array:
		return p.std("array.length") + v
	}
	return p.std("record.length") + v
}

func (p *printer) Has(v, name string, host *schema.Type) string {
	if host.KeepsNull(name) {
		return p.std("record.has_field") + quote(name) + " " + v
	}
	return p.helper("has") + " " + quote(name) + " " + v
}

func (p *printer) Get(v, name string, _ *schema.Type) string { return v + "." + fieldName(name) }

func (p *printer) Every(v string, shape schema.Shape, member, test string) string {
	if shape == schema.Map {
		v = "(" + p.std("record.values") + v + ")"
	}
	return p.std("array.all") + "(fun " + member + " => " + test + ") " + v
}

func (p *printer) ExactlyOne(tests []string) string {
	return p.helper("exactly_one") + " [" + strings.Join(tests, ", ") + "]"
}
