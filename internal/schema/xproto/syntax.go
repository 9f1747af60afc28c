package xproto

import (
	"strings"

	"davit.dev/davit/internal/diag"
)

type file struct {
	options  options
	messages []*message
	enums    map[string][]any
	// dropped has a warning for each declaration that a CRD cannot express.
	dropped []diag.Finding
	builtIn bool
}

type message struct {
	file    *file
	name    token
	bases   []token
	options options
	fields  []*field
}

// option returns the model's own option, or else its file's.
func (m *message) option(name string) token {
	if value, ok := m.options[name]; ok {
		return value
	}
	return m.file.options[name]
}

type field struct {
	message *message
	// modifier is required, optional or repeated.
	modifier string
	// typeName is a link's kind, such as manytoone, where target is set.
	typeName, name  token
	target, reverse string
	options         options
}

type options map[string]token

// isTrue takes True, "True" and true alike, since all occur in real files.
func (t token) isTrue() bool { return strings.EqualFold(t.text, "true") }

func (t token) isNone() bool { return t.kind == word && t.text == "None" }

func (t token) isSet() bool { return t.kind != endOfFile && !t.isNone() }
