package nickel

import (
	"fmt"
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
		marks += marks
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
	entry := func(key, value string) string { return fieldName(key) + " = " + value }
	return gen.Notation{Quote: quote, Entry: entry, List: "[%s]", Map: "{ %s }"}.Literal(value)
}
