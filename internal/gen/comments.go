package gen

import (
	"strings"
	"unicode"

	"davit.dev/davit/internal/schema"
)

// docWidth is where documentation wraps, not counting the comment's own marks.
const docWidth = 100

// KindDoc is the documentation of a kind, in paragraphs.
func KindDoc(kind *schema.Kind) []string {
	scope := "cluster-scoped"
	if kind.Namespaced {
		scope = "namespaced"
	}
	doc := []string{kind.Root.Description, "The kind " + kind.Name + " of " + kind.APIVersion() + " is " + scope + "."}
	if kind.Deprecation != "" {
		doc = append(doc, "Deprecated: "+kind.Deprecation)
	}
	return append(doc, Rules(kind.Root)...)
}

// FieldDoc is the documentation of a field, in paragraphs, with what only the server enforces.
func FieldDoc(field schema.Field) []string {
	doc := []string{field.Description}
	if field.Default != nil {
		doc = append(doc, "Default if undefined: `"+JSON(field.Default)+"`")
	}
	for t := field.Type; t != nil; t = t.Elem {
		if t != field.Type && t.Shape != schema.Object && t.Description != field.Description {
			doc = append(doc, t.Description)
		}
		if t.Shape == schema.String && t.Format != "" && FormatPattern(t.Format) == "" {
			doc = append(doc, "Format: `"+t.Format+"`")
		}
		for _, rule := range Rules(t) {
			if t != field.Type {
				rule = strings.Replace(rule, "Rule", "Rule for each member", 1)
			}
			doc = append(doc, rule)
		}
	}
	return doc
}

// Rules describes a type's CEL rules, which no target can enforce.
func Rules(t *schema.Type) []string {
	var doc []string
	for _, rule := range t.Rules {
		text := "Rule, enforced by `davit check`: `" + rule.Expression + "`"
		if rule.Message != "" {
			text += " (" + rule.Message + ")"
		}
		doc = append(doc, strings.Join(strings.Fields(text), " "))
	}
	return doc
}

// Wrap fills paragraphs into lines that hold no control character, so that
// none can end a comment. Lists, tables and indented lines keep their breaks.
func Wrap(paragraphs []string) []string {
	var lines []string
	for _, paragraph := range paragraphs {
		gap, fenced := true, false
		var pending []string
		flush := func() {
			text := strings.Join(pending, " ")
			if strings.Contains(text, "  ") {
				text = strings.Join(strings.Fields(text), " ")
			}
			lines, pending = fill(lines, text), pending[:0]
		}
		for line := range strings.Lines(paragraph) {
			line = strings.TrimRight(strings.Map(commentRune, line), " ")
			if line == "" {
				flush()
				gap = true
				continue
			}
			if gap && len(lines) > 0 {
				lines = append(lines, "")
			}
			gap = false
			fence := strings.HasPrefix(line, "```")
			fenced = fenced != fence
			switch {
			case fence || fenced || line[0] == ' ' || line[0] == '|':
				flush()
				lines = fill(lines, line)
			case startsItem(line):
				flush()
				fallthrough
			default:
				pending = append(pending, line)
			}
		}
		flush()
	}
	return lines
}

func startsItem(line string) bool {
	mark, _, _ := strings.Cut(line, " ")
	return mark == "-" || mark == "*" || len(mark) <= 3 && len(mark) > 1 && isDigit(mark[0]) && strings.HasSuffix(mark, ".")
}

func fill(lines []string, text string) []string {
	for len(text) > docWidth {
		indent := len(text) - len(strings.TrimLeft(text, " "))
		cut := strings.LastIndexByte(text[:docWidth], ' ')
		if cut <= indent {
			if cut = strings.IndexByte(text[indent:], ' '); cut < 0 {
				break
			}
			cut += indent
		}
		lines, text = append(lines, strings.TrimRight(text[:cut], " ")), strings.TrimLeft(text[cut:], " ")
	}
	if text != "" {
		lines = append(lines, text)
	}
	return lines
}

func commentRune(r rune) rune {
	if r >= ' ' && r < 0x7f || unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// Comment writes wrapped lines as comments that each start with prefix.
func Comment(out *strings.Builder, prefix string, lines []string) {
	for _, line := range lines {
		out.WriteString(prefix)
		if line != "" {
			out.WriteByte(' ')
			out.WriteString(line)
		}
		out.WriteByte('\n')
	}
}
