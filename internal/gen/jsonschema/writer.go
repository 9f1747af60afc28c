package jsonschema

import (
	"bytes"
	"encoding/json"
)

// writer writes indented JSON with members in the order given, which a map would lose.
type writer struct {
	text  []byte
	depth int
	// empty is set until the innermost object or array has a member.
	empty bool

	scratch bytes.Buffer
	encoder *json.Encoder
}

func (w *writer) open(bracket byte) {
	w.text, w.depth, w.empty = append(w.text, bracket), w.depth+1, true
}

func (w *writer) close(bracket byte) {
	if w.depth--; !w.empty {
		w.newline()
	}
	w.text, w.empty = append(w.text, bracket), false
}

func (w *writer) newline() {
	w.text = append(w.text, '\n')
	for range w.depth {
		w.text = append(w.text, "  "...)
	}
}

func (w *writer) next() {
	if !w.empty {
		w.text = append(w.text, ',')
	}
	w.empty = false
	w.newline()
}

func (w *writer) key(name string) {
	w.next()
	w.value(name)
	w.text = append(w.text, ": "...)
}

func (w *writer) member(name string, value any) {
	w.key(name)
	w.value(value)
}

func (w *writer) value(value any) {
	if w.encoder == nil {
		w.encoder = json.NewEncoder(&w.scratch)
		w.encoder.SetEscapeHTML(false)
	}
	w.scratch.Reset()
	_ = w.encoder.Encode(value) // Every value was read from JSON or YAML.
	w.text = append(w.text, bytes.TrimSuffix(w.scratch.Bytes(), []byte("\n"))...)
}
