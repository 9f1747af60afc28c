package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// encode leaves <, > and & as they are: escaped, they would take a page of XML past the limit of a request.
func encode(content map[string]any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(content)
	return escapeForYAML(body.Bytes()), err
}

// escapeForYAML makes JSON safe for the YAML parser that reads an apply patch.
// That parser refuses some characters which JSON leaves bare, and folds U+0085 into a space.
func escapeForYAML(text []byte) []byte {
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	if !bytes.ContainsFunc(text, unsafe) {
		return text
	}
	var out bytes.Buffer
	for _, r := range string(text) {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
