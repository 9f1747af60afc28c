package document

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// flow reads a value in JSON's manner: quoted, bare, or in brackets.
func (s *scanner) flow() any {
	start := s.pos
	switch s.text[start] {
	case '"', '\'':
		text := s.quoted()
		s.outline.scalar(start, text)
		return text
	case '[':
		return s.flowSequence()
	case '{':
		return s.flowMapping()
	}
	if text := s.flowPlain(); !s.failed {
		s.outline.scalar(start, text)
		return s.resolve(text)
	}
	return nil
}

// peek passes space and comments, and returns the next byte, or 0 if there is none.
func (s *scanner) peek() byte {
	for s.pos < len(s.text) {
		switch c := s.text[s.pos]; {
		case isBlank(c), c == '\t' && s.json:
			s.pos++
		case c == '#' && isBlank(s.text[s.pos-1]):
			s.skipLine()
		default:
			return c
		}
	}
	s.fail()
	return 0
}

// another reports whether a collection has a further member, and passes its end if not.
func (s *scanner) another(closer byte, first bool) bool {
	c := s.peek()
	if !first && c == ',' {
		s.pos++
		c = s.peek()
	} else if !first && c != closer {
		s.fail()
	}
	if c == closer {
		s.pos++
	}
	return c != closer && !s.failed
}

func (s *scanner) flowSequence() any {
	first := len(s.pending)
	spansOnly := s.inItems && s.depth == 1 && s.json
	s.pos++
	for more := s.enter(yaml.SequenceNode, s.pos-1) && s.another(']', true); more; more = s.another(']', false) {
		start := s.pos
		item := s.flow()
		s.addItem(item, spansOnly, start, s.pos)
	}
	return s.closeList(first)
}

func (s *scanner) flowMapping() any {
	entries := map[string]any{}
	s.pos++
	for more := s.enter(yaml.MappingNode, s.pos-1) && s.another('}', true); more; more = s.another('}', false) {
		var key string
		start := s.pos
		if c := s.text[start]; c == '"' || c == '\'' {
			key = s.quoted()
		} else if key = s.flowPlain(); !surelyString(key) {
			return s.fail()
		}
		s.outline.scalar(start, key)
		if s.peek() != ':' || !s.json && (key == "<<" || s.pos-start > longestKey || strings.Contains(s.text[start:s.pos], "\n")) {
			return s.fail()
		}
		if s.pos++; s.peek() == 0 {
			return nil
		}
		if s.depth == 1 {
			s.inItems = s.spansOnly && key == "items"
		}
		before := len(entries)
		if entries[key] = s.flow(); len(entries) == before {
			return s.fail()
		}
		s.count()
	}
	s.leave()
	return entries
}

// flowPlain reads bare text inside brackets.
func (s *scanner) flowPlain() string {
	start := s.pos
	for ; s.pos < len(s.text); s.pos++ {
		switch c := s.text[s.pos]; {
		case s.pos == start && (c == ':' || !s.startsPlain()), c == '?', c == '[', c == '{', c == '\t' && !s.json:
			s.fail()
			return ""
		case c == ',', c == ']', c == '}', c == '\n', c == '\t',
			c == ':' && isBlank(s.text[s.pos+1]), c == '#' && s.text[s.pos-1] == ' ':
			return strings.TrimRight(s.text[start:s.pos], " ")
		}
	}
	s.fail()
	return ""
}

// quoted reads a string in either kind of quotes.
func (s *scanner) quoted() string {
	quote, rest := s.text[s.pos], s.text[s.pos+1:]
	end := strings.IndexByte(rest, quote)
	if end >= 0 && strings.IndexByte(rest[:end], '\n') < 0 &&
		(quote == '"' && strings.IndexByte(rest[:end], '\\') < 0 || quote == '\'' && rest[end+1] != '\'') {
		s.pos += end + 2
		return rest[:end]
	}
	if s.json {
		return s.escapedJSON()
	}
	var out []byte
	for s.pos++; s.pos < len(s.text); {
		switch c := s.text[s.pos]; {
		case c == '\'' && quote == c && s.text[s.pos+1] == c:
			out, s.pos = append(out, c), s.pos+2
		case c == quote:
			s.pos++
			return string(out)
		case c == '\\' && quote == '"':
			out = s.escape(out)
		case isBlank(c) || c == '\t':
			if space := s.whitespace(); strings.Contains(space, "\n") {
				out = fold(out, strings.Count(space, "\n"))
			} else {
				out = append(out, space...)
			}
		default:
			out, s.pos = append(out, c), s.pos+1
		}
	}
	s.fail()
	return ""
}

func (s *scanner) whitespace() string {
	start := s.pos
	for s.pos < len(s.text) && (isBlank(s.text[s.pos]) || s.text[s.pos] == '\t') {
		s.pos++
	}
	return s.text[start:s.pos]
}

func (s *scanner) escape(out []byte) []byte {
	c := s.text[s.pos+1]
	s.pos += 2
	if i := strings.IndexByte(`ntr"\ `, c); i >= 0 {
		return append(out, "\n\t\r\"\\ "[i])
	}
	if c == '\n' {
		return append(out, strings.Repeat("\n", strings.Count(s.whitespace(), "\n"))...)
	}
	if i := strings.IndexByte("xuU", c); i >= 0 && s.pos+2<<i <= len(s.text) {
		code, err := strconv.ParseUint(s.text[s.pos:s.pos+2<<i], 16, 31)
		if err == nil && utf8.ValidRune(rune(code)) {
			s.pos += 2 << i
			return utf8.AppendRune(out, rune(code))
		}
	}
	s.fail()
	return nil
}

func (s *scanner) escapedJSON() (text string) {
	start := s.pos
	for s.pos++; s.text[s.pos] != '"'; s.pos++ {
		if s.text[s.pos] == '\\' {
			s.pos++
		}
	}
	if s.pos++; json.Unmarshal(readOnly(s.text[start:s.pos]), &text) != nil {
		s.fail()
	}
	return text
}
