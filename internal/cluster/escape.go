package cluster

import (
	"bytes"
	"fmt"
)

// escapeForYAML makes JSON safe for the YAML parser that reads an apply patch.
// That parser refuses some characters which JSON leaves bare, and folds U+0085 into a space.
func escapeForYAML(json []byte) []byte {
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	if !bytes.ContainsFunc(json, unsafe) {
		return json
	}
	var out bytes.Buffer
	for _, r := range string(json) {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
