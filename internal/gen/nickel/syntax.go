package nickel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

func isKeyword(name string) bool {
	switch name {
	case "Array", "Bool", "Dyn", "Number", "String", "as", "default", "doc", "else", "false", "forall", "force", "fun", "if",
		"import", "in", "include", "let", "match", "not_exported", "null", "optional", "or", "priority", "rec", "then", "true":
		return true
	}
	return false
}

func fieldName(name string) string {
	if gen.IsIdentifier(name) && !isKeyword(name) {
		return name
	}
	return quote(name)
}

func tag(name string) string { return "'" + fieldName(name) }

func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for i, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '%' && strings.HasPrefix(text[i+1:], "{"):
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}

// docString uses more percent signs than the text has in a row, so that nothing in it ends the string or is interpolated.
func docString(paragraphs []string, indent string) string {
	lines := gen.Wrap(paragraphs)
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return quote(lines[0])
	}
	marks := "%"
	for slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, marks) }) {
		marks += "%"
	}
	var out strings.Builder
	out.WriteString("m" + marks + "\"\n")
	for _, line := range lines {
		if line != "" {
			out.WriteString(indent + line)
		}
		out.WriteByte('\n')
	}
	return out.String() + indent[2:] + `"` + marks
}

func defaultValue(value any, t *schema.Type) string {
	if text, ok := value.(string); ok && enumTags(t) != "" {
		return tag(text)
	}
	return literal(value)
}

func literal(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return quote(value)
	case []any:
		for _, item := range value {
			parts = append(parts, literal(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, fieldName(key)+" = "+literal(value[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	text := gen.JSON(value)
	if text[0] == '-' {
		return "(" + text + ")"
	}
	return text
}

// The methods below make printer a gen.Language.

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
	return p.helper("contains") + " " + regex(pattern) + " " + p.text(v)
}

func regex(pattern string) string {
	rust := gen.Dialect{EndText: "$", BeginLine: "(?m:^)", EndLine: "(?m:$)", Boundary: `(?-u:\b)`, NoBoundary: `(?-u:\B)`}
	return quote(rust.Translate(pattern))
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

func (p *printer) Has(v, name string, _ *schema.Type) string {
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
