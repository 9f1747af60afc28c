package terraform

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
)

// normal reports whether Terraform, which puts every string in Unicode's form NFC, leaves text as it is.
func normal(text string) bool { return norm.NFC.IsNormalString(text) }

// Render returns the values of the attributes YAML and JSON.
func Render(object *manifest.Object) (yamlText, jsonText string, err error) {
	var out strings.Builder
	if err := manifest.WriteYAML(&out, []*manifest.Object{object}); err != nil {
		return "", "", err
	}
	yamlText, jsonText = out.String(), exactJSON(object.Content)
	if !normal(yamlText) {
		// JSON is YAML too, but for its way of escaping the higher planes.
		yamlText = escape(gen.JSON(object.Content), func(r rune) string { return fmt.Sprintf(`\U%08x`, r) }) + "\n"
	}
	return yamlText, jsonText, nil
}

// exactJSON is JSON text that means the same after Terraform has normalised it.
func exactJSON(content any) string {
	text := gen.JSON(content)
	if normal(text) {
		return text
	}
	return escape(text, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if r < unicode.MaxASCII {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

// quote writes text as an HCL string in which nothing is interpolated.
// hclwrite would do, but that it misspells "$${".
func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for i, r := range text {
		opens := (r == '$' || r == '%') && strings.HasPrefix(text[i+1:], "{")
		switch short := strings.IndexRune("\"\\\n\r\t", r); {
		case short >= 0:
			out.WriteString(`\` + `"\nrt`[short:short+1])
		case opens && (i == 0 || text[i-1] != '$' && text[i-1] != '%'):
			out.WriteString(string(r) + string(r))
		case !opens && unicode.IsPrint(r):
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

// heredoc writes lines of text as they are, and reports whether HCL reads them back the same.
func heredoc(text, indent string) (string, bool) {
	unprintable := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	if !strings.HasSuffix(text, "\n") || strings.Count(text, "\n") < 2 || strings.ContainsFunc(text, unprintable) {
		return "", false
	}
	var out strings.Builder
	out.WriteString("<<-EOT\n")
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(text, "${", "$${"), "%{", "%%{")) {
		if strings.TrimSpace(line) == "EOT" {
			return "", false
		}
		if line != "\n" {
			out.WriteString(indent + "  ")
		}
		out.WriteString(line)
	}
	out.WriteString(indent + "EOT")
	parsed, problems := hclsyntax.ParseExpression([]byte(out.String()+"\n"), "", hcl.InitialPos)
	if problems.HasErrors() {
		return "", false
	}
	value, problems := parsed.Value(nil)
	return out.String(), !problems.HasErrors() && value.AsString() == text
}

// bare reports whether a key needs no quotes in HCL.
func bare(key string) bool {
	switch key {
	case "", "for", "null", "true", "false":
		return false
	}
	return !digit(key[0]) && !strings.ContainsFunc(key, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// columns is the width of a key as HCL counts it.
func columns(key string) int {
	if utf8.RuneCountInString(key) == len(key) {
		return len(key)
	}
	tokens, _ := hclsyntax.LexExpression([]byte(key), "", hcl.InitialPos) // It is a quoted string.
	return tokens[len(tokens)-1].Range.End.Column - 1
}
