// Package document turns YAML and JSON text into the values that kubectl
// would send, and finds the place of each in the text.
package document

import (
	"bytes"
	"fmt"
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
	MaxValues = 2_000_000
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
