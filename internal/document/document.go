// Package document turns YAML and JSON text into the values that kubectl
// would send, and finds the place of each in the text.
package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
)

// The limits, each well above real use: the API server takes 3 MiB for an object.
const (
	MaxBytes = 64 << 20
	MaxDepth = 200
	// MaxValues bounds the entries and items of one document.
	MaxValues = 4_000_000
	// MaxUnusualValues bounds those of one that takes the libraries to read, at some 700 bytes each.
	MaxUnusualValues = 500_000
	// MaxAliasBytes bounds what the aliases of one document add to it.
	MaxAliasBytes = 8 << 20
)

// Document is one YAML document or one JSON value of a file.
type Document struct {
	Text string
	// Line and Column say where Text starts in the file.
	Line, Column int
	JSON         bool
	// item marks the text of one item of a YAML list, dash included.
	item bool
}

// Problem is a reason why a document cannot be read.
type Problem struct {
	Line, Column       int
	Rule, Message, Fix string
	// Quotes is a part of Message that was taken from a value, and may be secret.
	Quotes string
}

// Text turns a file's bytes into UTF-8 in which every line ends in a line feed. It takes over data.
func Text(data []byte) string {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		// The decoder replaces what it cannot read, and does not fail.
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data)
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	text := strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\ufeff")
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	if strings.Contains(text, "\ufeff") {
		// Files joined with cat keep their byte order marks.
		text = strings.ReplaceAll(text, "\n\ufeff", "\n")
	}
	return text
}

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

// from returns what is left of d after offset bytes.
func (d Document) from(offset int) Document {
	passed := d.Text[:offset]
	if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
		d.Line += strings.Count(passed, "\n")
		d.Column, passed = 1, passed[i+1:]
	}
	d.Column += utf8.RuneCountInString(passed)
	d.Text = d.Text[offset:]
	return d
}

// Start returns the place of the first thing in d that is not a comment.
func (d Document) Start() (line, column int) {
	rest := strings.TrimLeft(d.Text, " \t\n")
	for strings.HasPrefix(rest, "#") {
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimLeft(rest, " \t\n")
	}
	if d.item {
		rest = strings.TrimLeft(rest[1:], " ")
	}
	d = d.from(len(d.Text) - len(rest))
	return d.Line, d.Column
}

// Value returns what kubectl would send for the document, nil for an empty
// one. Whole numbers are int64 and others float64. Strings share d.Text's memory.
func (d Document) Value() (any, []Problem) {
	if len(d.Text) > MaxBytes {
		return nil, d.problemAt(0, "limit", fmt.Sprintf("this document is larger than the limit of %d MiB", MaxBytes>>20), "split it with ---")
	}
	s := scanner{text: d.Text, json: d.JSON, pending: make([]any, 0, 16)}
	value, ok := s.document()
	switch {
	case s.pastLimit != "":
		return nil, d.problemAt(s.failedAt, "limit", s.pastLimit, "")
	case !ok && d.tooLargeForLibraries():
		message := fmt.Sprintf("a fault, an anchor or other unusual YAML, in a document past the limit of %d values for those", MaxUnusualValues)
		return nil, d.problemAt(s.failedAt, "limit", message, "split the document with ---")
	case !ok:
		return d.libraryValue()
	}
	if d.item {
		value = value.([]any)[0]
	}
	return value, nil
}

func (d Document) problemAt(offset int, rule, message, fix string) []Problem {
	at := d.from(offset)
	return []Problem{{Line: at.Line, Column: at.Column, Rule: rule, Message: message, Fix: fix}}
}

// readOnly lends text to a function that takes bytes and does not change them.
func readOnly(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
