package document

import (
	"encoding/json"
	"iter"
	"strings"
)

// Split yields the documents of a text. As in kubectl, any line that starts with --- ends one.
func Split(text string) iter.Seq[Document] {
	return func(yield func(Document) bool) {
		for line := 1; text != ""; {
			end := len(text)
			if i := strings.Index(text, "\n---"); i >= 0 {
				end = i + 1
			}
			part := Document{Text: text[:end], Line: line, Column: 1}
			line += strings.Count(part.Text, "\n")
			text = text[end:]
			if first, rest, _ := strings.Cut(part.Text, "\n"); isSeparator(first) {
				part.Text = rest
				part.Line++
			}
			if !splitJSON(part, yield) {
				return
			}
		}
	}
}

func isSeparator(line string) bool {
	rest, found := strings.CutPrefix(line, "---")
	rest = strings.TrimSpace(rest)
	return found && (rest == "" || rest[0] == '#')
}

// splitJSON yields the JSON values that d starts with, then whatever is left.
func splitJSON(d Document, yield func(Document) bool) bool {
	for {
		start := len(d.Text) - len(strings.TrimLeft(d.Text, " \t\n"))
		if start == len(d.Text) {
			return true
		}
		length := bracketed(d.Text[start:])
		if length == 0 || !json.Valid(readOnly(d.Text[start:start+length])) {
			return yield(d)
		}
		value := d.from(start)
		d = value.from(length)
		value.Text, value.JSON = value.Text[:length], true
		if !yield(value) {
			return false
		}
	}
}

// bracketed returns the length of the JSON object or array that text starts with, or 0.
func bracketed(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
		if depth <= 0 {
			break
		}
	}
	return 0
}
