package jsonschema

import (
	"math"
	"slices"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// either picks between two keywords.
func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func (p *printer) types(t *schema.Type, null bool) {
	var names []string
	switch t.Shape {
	case schema.Any:
		return
	case schema.IntOrString:
		names = []string{"integer", "string"}
	case schema.Quantity:
		names = []string{"number", "string"}
	default:
		names = []string{t.Shape.String()}
	}
	if null {
		names = append(names, "null")
	}
	if len(names) == 1 {
		p.member("type", names[0])
	} else {
		p.member("type", names)
	}
}

func (p *printer) limits(t *schema.Type) {
	if len(t.Enum) > 0 {
		p.member("enum", t.Enum)
	}
	if len(t.Required) > 0 {
		p.member("required", slices.Compact(slices.Sorted(slices.Values(t.Required))))
	}
	// Other formats are left to the pattern: "duration", for one, means something else to validators.
	if t.Format == "int32" || t.Format == "int64" || t.Format == "date-time" {
		p.member("format", t.Format)
	}
	if t.Pattern != "" {
		p.member("pattern", portable(t.Pattern))
	} else if outline := gen.FormatPattern(t.Format); outline != "" {
		p.member("pattern", outline)
	}
	minimum, maximum := t.Minimum, t.Maximum
	if t.Format == "int32" && t.Shape == schema.Integer {
		if minimum == nil {
			minimum = new(float64(math.MinInt32))
		}
		if maximum == nil {
			maximum = new(float64(math.MaxInt32))
		}
	}
	p.number(either(t.ExclusiveMinimum && t.Minimum != nil, "exclusiveMinimum", "minimum"), minimum)
	p.number(either(t.ExclusiveMaximum && t.Maximum != nil, "exclusiveMaximum", "maximum"), maximum)
	p.number("multipleOf", t.MultipleOf)
	p.count("Length", t.Length)
	p.count("Items", t.Items)
	p.count("Properties", t.Properties)
}

func (p *printer) number(keyword string, n *float64) {
	if n != nil {
		p.key(keyword)
		p.text = append(p.text, gen.Number(*n)...)
	}
}

func (p *printer) count(unit string, limit schema.Range) {
	if limit.Min != nil {
		p.member("min"+unit, *limit.Min)
	}
	if limit.Max != nil {
		p.member("max"+unit, *limit.Max)
	}
}

func (p *printer) logic(t *schema.Type) {
	for i, branches := range [][]*schema.Type{t.AllOf, t.AnyOf, t.OneOf} {
		if len(branches) > 0 {
			p.key([]string{"allOf", "anyOf", "oneOf"}[i])
			p.open('[')
			for _, branch := range branches {
				p.next()
				p.branch(branch)
			}
			p.close(']')
		}
	}
	if t.Not != nil {
		p.key("not")
		p.branch(t.Not)
	}
}

func (p *printer) branch(t *schema.Type) {
	p.open('{')
	p.types(t, false)
	p.limits(t)
	p.logic(t)
	if len(t.Fields) > 0 {
		p.key("properties")
		p.open('{')
		for _, field := range t.Fields {
			p.key(field.Name)
			p.branch(field.Type)
		}
		p.close('}')
	}
	if t.Elem != nil {
		p.key("items")
		p.branch(t.Elem)
	}
	p.close('}')
}

// portable respells a pattern so that it means the same to Go's validators and to editors, which use JavaScript.
func portable(pattern string) string {
	return gen.Dialect{EndText: "$", BeginLine: "(?m:^)", EndLine: "(?m:$)", Boundary: `\b`, NoBoundary: `\B`}.Translate(pattern)
}
