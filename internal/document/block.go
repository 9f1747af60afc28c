package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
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
	pending           []any // the items of the lists that are open

	failed   bool
	failedAt int
	// pastLimit is the message for a limit that was passed, where the libraries would do no better.
	pastLimit string

	// With spansOnly, the root's `items` are noted in spans instead of being kept.
	spansOnly, inItems bool
	spans              [][2]int
}

// A key must end within 1,024 characters.
const longestKey = 1000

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
	s.failed, s.indent, s.pos = true, -1, len(s.text)
	return nil
}

// nextContent moves from the start of a line past blank lines and comments.
func (s *scanner) nextContent() {
	for s.pos < len(s.text) {
		s.lineStart = s.pos
		s.skipSpaces()
		switch s.text[s.pos] {
		case '\n':
			s.pos++
		case '#':
			s.skipLine()
		default:
			s.indent = s.pos - s.lineStart
			return
		}
	}
	s.indent, s.lineStart = -1, len(s.text)
}

func (s *scanner) skipSpaces() {
	text, i := s.text, s.pos
	for text[i] == ' ' {
		i++
	}
	s.pos = i
}

func (s *scanner) skipLine() { s.pos += strings.IndexByte(s.text[s.pos:], '\n') + 1 }

// endOfLine reports whether only spaces and a comment are left on the line, and if so passes them.
func (s *scanner) endOfLine() bool {
	s.skipSpaces()
	switch c := s.text[s.pos]; {
	case c == '\n':
		s.pos++
	case c == '#' && s.text[s.pos-1] == ' ':
		s.skipLine()
	default:
		return false
	}
	return true
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' }

func (s *scanner) atDash() bool { return s.text[s.pos] == '-' && isBlank(s.text[s.pos+1]) }

// enter counts a level.
func (s *scanner) enter() bool {
	if s.depth++; s.depth > MaxDepth && !s.failed {
		s.pastLimit = tooDeep()
		s.fail()
	}
	return !s.failed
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

// node reads whatever starts at pos, inside a collection at column parent.
func (s *scanner) node(parent int) any {
	if s.atDash() {
		return s.sequence()
	}
	start := s.pos
	if key, found := s.key(); found {
		return s.mapping(key)
	}
	if s.failed || parent < 0 && s.text[start] != '{' {
		return s.fail()
	}
	s.pos = start
	return s.inline(parent)
}

func (s *scanner) sequence() any {
	column, first := s.indent, len(s.pending)
	spansOnly := s.inItems && s.depth == 1
	for s.enter(); s.indent == column && s.atDash(); {
		var item any
		start := s.lineStart
		if s.pos++; !s.endOfLine() {
			s.indent = s.pos - s.lineStart
			item = s.node(column)
		} else if s.nextContent(); s.indent > column {
			item = s.node(column)
		}
		s.addItem(item, spansOnly, start, s.lineStart)
	}
	if s.indent > column {
		return s.fail()
	}
	return s.closeList(first)
}

func (s *scanner) closeList(first int) any {
	items := slices.Clone(s.pending[first:])
	if items == nil {
		items = []any{}
	}
	s.pending = s.pending[:first]
	s.depth--
	return items
}

// mapping reads entries, the first of whose keys has been passed.
func (s *scanner) mapping(key string) any {
	column, entries := s.indent, map[string]any{}
	for found := s.enter(); found; key, found = s.key() {
		if s.depth == 1 {
			s.inItems = s.spansOnly && key == "items"
		}
		var value any
		if !s.endOfLine() {
			value = s.inline(column)
		} else if s.nextContent(); s.indent > column {
			value = s.node(column)
		} else if s.indent == column && s.atDash() {
			value = s.sequence()
		}
		s.count()
		before := len(entries)
		if entries[key] = value; len(entries) == before || s.indent > column {
			break
		}
		if s.indent < column {
			s.depth--
			return entries
		}
	}
	return s.fail()
}

// key passes a key and its colon, if that is what stands at pos.
func (s *scanner) key() (key string, found bool) {
	start := s.pos
	if c := s.text[start]; c == '"' || c == '\'' {
		if key = s.quoted(); s.failed || strings.Contains(s.text[start:s.pos], "\n") {
			return "", false
		}
		s.skipSpaces()
	} else if !s.startsPlain() {
		return "", false
	} else if key = s.plainLine(); !s.failed && s.text[s.pos] == ':' && !surelyString(key) {
		s.fail()
	}
	if s.failed || s.text[s.pos] != ':' || !isBlank(s.text[s.pos+1]) {
		return "", false
	}
	if s.pos++; key == "<<" || s.pos-start > longestKey {
		s.fail()
	}
	return key, !s.failed
}

// inline reads a value that is not a block collection, and moves to the next content.
func (s *scanner) inline(parent int) any {
	var value any
	switch s.text[s.pos] {
	case '|', '>':
		return s.blockScalar(parent)
	case '"', '\'', '[', '{':
		value = s.flow()
	default:
		return s.plain(parent)
	}
	if s.failed || !s.endOfLine() {
		return s.fail()
	}
	s.nextContent()
	return value
}
