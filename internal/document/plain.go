package document

import (
	"strconv"
	"strings"
)

func (s *scanner) startsPlain() bool {
	switch s.text[s.pos] {
	case '-', '?', ':':
		return !isBlank(s.text[s.pos+1])
	case ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`', '\t':
		return false
	}
	return true
}

// plainLine reads bare text up to the end of the line, a comment, or the colon of a key.
func (s *scanner) plainLine() string {
	text, start, i := s.text, s.pos, s.pos
	for ; ; i++ {
		c := text[i]
		if c > ':' {
			continue
		}
		if c == '\n' || c == ':' && isBlank(text[i+1]) || c == '#' && text[i-1] == ' ' {
			break
		}
		if c == '\t' {
			s.fail()
			return ""
		}
	}
	s.pos = i
	for text[i-1] == ' ' {
		i--
	}
	return text[start:i]
}

// plain reads a bare value, which goes on over lines that are indented past parent.
func (s *scanner) plain(parent int) any {
	if !s.startsPlain() {
		return s.fail()
	}
	start := s.pos
	text := s.plainLine()
	var folded []byte
	for {
		end := s.pos
		if s.failed || !s.endOfLine() {
			return s.fail()
		}
		if s.nextContent(); s.indent <= parent {
			break
		}
		gap := s.text[end:s.pos]
		if strings.Contains(gap, "#") || s.text[s.pos] == ':' {
			return s.fail()
		}
		if folded == nil {
			folded = []byte(text)
		}
		folded = append(fold(folded, strings.Count(gap, "\n")), s.plainLine()...)
	}
	if folded != nil {
		text = string(folded)
	}
	s.outline.scalar(start, text)
	return s.resolve(text)
}

// fold joins two lines: one line break is a space, and of several the first is dropped.
func fold(text []byte, breaks int) []byte {
	if breaks == 1 {
		return append(text, ' ')
	}
	return append(text, strings.Repeat("\n", breaks-1)...)
}

// resolve gives bare text its type. Any number but a plain decimal one is the library's to read.
func (s *scanner) resolve(text string) any {
	if surelyString(text) {
		return text
	}
	if value, found := word(text); found {
		return value
	}
	if digits := strings.TrimPrefix(text, "-"); text == "0" || digits != "" && '1' <= digits[0] && digits[0] <= '9' {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			return number
		}
	}
	value, err := decode("["+text+"]", s.json)
	if items, _ := value.([]any); err == nil && len(items) == 1 {
		return items[0]
	}
	return s.fail()
}

// blockScalar reads the text under | or >.
func (s *scanner) blockScalar(parent int) any {
	start, literal, chomping := s.pos, s.text[s.pos] == '|', s.text[s.pos+1]
	if s.pos++; chomping == '-' || chomping == '+' {
		s.pos++
	}
	if !s.endOfLine() {
		return s.fail()
	}
	var out strings.Builder
	indent, deepestBlank, breaks, wasIndented := 0, 0, 0, false
	for s.pos < len(s.text) {
		line := s.text[s.pos : s.pos+strings.IndexByte(s.text[s.pos:], '\n')]
		spaces := 0
		for spaces < len(line) && line[spaces] == ' ' && (indent == 0 || spaces < indent) {
			spaces++
		}
		if spaces == len(line) {
			deepestBlank, breaks = max(deepestBlank, spaces), breaks+1
			s.pos += len(line) + 1
			continue
		}
		if line[spaces] == '\t' && (indent == 0 || spaces < indent) {
			return s.fail()
		}
		if indent == 0 {
			indent = max(spaces, deepestBlank, parent+1, 1)
		}
		if spaces < indent {
			break
		}
		indented := line[indent] == ' ' || line[indent] == '\t'
		if !literal && out.Len() > 0 && !indented && !wasIndented {
			if breaks--; breaks == 0 {
				out.WriteByte(' ')
			}
		}
		for range breaks {
			out.WriteByte('\n')
		}
		out.WriteString(line[indent:])
		breaks, wasIndented = 1, indented
		s.pos += len(line) + 1
	}
	if chomping == '+' {
		out.WriteString(strings.Repeat("\n", breaks))
	} else if chomping != '-' && out.Len() > 0 {
		out.WriteByte('\n')
	}
	s.outline.scalar(start, out.String())
	s.nextContent()
	return out.String()
}
