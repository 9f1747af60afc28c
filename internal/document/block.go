package document

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// A key must end within 1,024 characters.
const longestKey = 1000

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
	for s.enter(yaml.SequenceNode, s.pos); s.indent == column && s.atDash(); {
		var item any
		start := s.lineStart
		if s.pos++; !s.endOfLine() {
			s.indent = s.pos - s.lineStart
			item = s.node(column)
		} else if s.nextContent(); s.indent > column {
			item = s.node(column)
		} else {
			s.outline.scalar(start+column+1, "")
		}
		s.addItem(item, spansOnly, start, s.lineStart)
	}
	if s.indent > column {
		return s.fail()
	}
	return s.closeList(first)
}

// mapping reads entries, the first of whose keys has been passed.
func (s *scanner) mapping(key string) any {
	column, entries := s.indent, map[string]any{}
	for found := s.enter(yaml.MappingNode, s.lineStart+column); found; key, found = s.key() {
		s.outline.scalar(s.lineStart+column, key)
		if s.depth == 1 {
			s.inItems = s.spansOnly && key == "items"
		}
		var value any
		if afterColon := s.pos; !s.endOfLine() {
			value = s.inline(column)
		} else if s.nextContent(); s.indent > column {
			value = s.node(column)
		} else if s.indent == column && s.atDash() {
			value = s.sequence()
		} else {
			s.outline.scalar(afterColon, "")
		}
		s.count()
		before := len(entries)
		if entries[key] = value; len(entries) == before || s.indent > column {
			break
		}
		if s.indent < column {
			s.leave()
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
