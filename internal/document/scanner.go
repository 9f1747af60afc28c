package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// scanner reads the ordinary YAML and JSON that nearly all manifests are, in
// one pass and many times faster than the libraries. It judges nothing: at
// anything unusual or wrong it gives up, and the libraries read the document.
// Tests hold it to their result.
type scanner struct {
	text string // YAML ends in a line feed, so looking one byte past any other is safe
	json bool
	pos  int
	// Between values pos is at the content of a line, whose start and column these are. At the end indent is -1.
	lineStart, indent int
	depth, values     int
	pending           []any    // the items of the lists that are open
	outline           *outline // nil unless places are wanted

	failed   bool
	failedAt int
	// pastLimit is the message for a limit that was passed, where the libraries would do no better.
	pastLimit string

	// With spansOnly, the root's `items` are noted in spans instead of being kept.
	spansOnly, inItems bool
	spans              [][2]int
}

func (s *scanner) document() (value any, ok bool) {
	if !ordinaryCharacters(s.text) {
		return nil, false
	}
	if s.json {
		return s.flow(), !s.failed
	}
	if !strings.HasSuffix(s.text, "\n") || strings.HasPrefix(s.text, "---") || strings.HasPrefix(s.text, "...") || strings.Contains(s.text, "\n...") {
		return nil, false
	}
	if s.nextContent(); s.indent < 0 {
		return nil, true
	}
	value = s.node(-1)
	return value, !s.failed && s.indent < 0
}

func ordinaryCharacters(text string) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || r == '\u2028' || r == '\u2029' || r == '\ufeff' || r >= 0xfffd && r <= 0xffff {
			return false
		}
		i += width - 1
	}
	return true
}

// fail ends every loop, by leaving nothing to read.
func (s *scanner) fail() any {
	if !s.failed {
		s.failedAt = min(s.pos, len(s.text))
	}
	s.failed, s.indent, s.pos, s.outline = true, -1, len(s.text), nil
	return nil
}

// enter starts a collection.
func (s *scanner) enter(kind yaml.Kind, start int) bool {
	s.outline.open(kind, start)
	if s.depth++; s.depth > MaxDepth && !s.failed {
		s.pastLimit = tooDeep()
		s.fail()
	}
	return !s.failed
}

func (s *scanner) leave() {
	s.outline.close()
	s.depth--
}

// count notes one more entry or item.
func (s *scanner) count() {
	if s.values++; s.values > MaxValues && !s.failed {
		s.pastLimit = fmt.Sprintf("this document has more than the limit of %d values", MaxValues)
		s.fail()
	}
}

// addItem keeps an item of a list or, if that is a List's items, only where it is.
func (s *scanner) addItem(item any, spanOnly bool, start, end int) {
	if spanOnly {
		s.spans, s.values = append(s.spans, [2]int{start, end}), 0
	} else {
		s.pending = append(s.pending, item)
		s.count()
	}
}

func (s *scanner) closeList(first int) any {
	items := slices.Clone(s.pending[first:])
	if items == nil {
		items = []any{}
	}
	s.pending = s.pending[:first]
	s.leave()
	return items
}
