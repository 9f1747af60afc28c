package xproto

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"davit.dev/davit/internal/diag"
)

type tokenKind int

const (
	endOfFile tokenKind = iota
	word                // a name, which may have dots
	number
	quoted // text holds the string's value
	symbol
)

type token struct {
	kind tokenKind
	text string
	at   diag.Position
}

func (t token) String() string {
	switch t.kind {
	case endOfFile:
		return "the end of the file"
	case quoted:
		return "a string"
	}
	return strconv.Quote(t.text)
}

// syntaxError is the panic that ends the parse of a file at its first fault.
type syntaxError struct{ diag.Finding }

func fail(at diag.Position, format string, args ...any) {
	panic(syntaxError{diag.Finding{Severity: diag.Error, Position: at, Rule: "xproto-syntax", Message: fmt.Sprintf(format, args...)}})
}

// onSyntaxError, when deferred, recovers from fail and from nothing else.
func onSyntaxError(handle func(diag.Finding)) {
	switch fault := recover().(type) {
	case nil:
	case syntaxError:
		handle(fault.Finding)
	default:
		panic(fault)
	}
}

type scanner struct {
	rest string
	at   diag.Position
}

func (s *scanner) take(bytes int) string {
	taken := s.rest[:bytes]
	for _, r := range taken {
		s.at.Column++
		if r == '\n' {
			s.at.Line, s.at.Column = s.at.Line+1, 1
		}
	}
	s.rest = s.rest[bytes:]
	return taken
}

func (s *scanner) takeWhile(keep func(rune) bool) string {
	return s.take(len(s.rest) - len(strings.TrimLeftFunc(s.rest, keep)))
}

func (s *scanner) takeBetween(opening, closing string) {
	end := strings.Index(s.rest[len(opening):], closing)
	if end < 0 {
		fail(s.at, "this %s has no closing %s", opening, closing)
	}
	s.take(len(opening) + end + len(closing))
}

func (s *scanner) skipBlanks() {
	for {
		s.takeWhile(unicode.IsSpace)
		switch {
		case strings.HasPrefix(s.rest, "//"):
			s.takeWhile(func(r rune) bool { return r != '\n' })
		case strings.HasPrefix(s.rest, "/*"):
			s.takeBetween("/*", "*/")
		default:
			return
		}
	}
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' }
func isNamePart(r rune) bool {
	return isLetter(r) || isDigit(r) || r == '.'
}

func (s *scanner) next() token {
	s.skipBlanks()
	at := s.at
	first, size := utf8.DecodeRuneInString(s.rest)
	switch {
	case s.rest == "":
		return token{endOfFile, "", at}
	case isLetter(first):
		return token{word, s.takeWhile(isNamePart), at}
	case isDigit(first):
		text := s.takeWhile(isNamePart)
		if strings.HasSuffix(strings.ToLower(text), "e") && strings.IndexAny(s.rest, "+-") == 0 {
			text += s.take(1) + s.takeWhile(isDigit)
		}
		return token{number, text, at}
	case first == '"' || first == '\'':
		return token{quoted, s.quotedString(), at}
	case strings.HasPrefix(s.rest, "->"), strings.HasPrefix(s.rest, "::"):
		size = 2
	}
	return token{symbol, s.take(size), at}
}

func (s *scanner) quotedString() string {
	at := s.at
	quote := s.take(1)[0]
	var value strings.Builder
	for {
		switch {
		case s.rest == "" || s.rest[0] == '\n':
			fail(at, "this string has no closing %c", quote)
		case s.rest[0] == quote:
			s.take(1)
			return value.String()
		case strings.HasPrefix(s.rest, `\'`), strings.HasPrefix(s.rest, `\"`):
			value.WriteString(s.take(2)[1:])
		default:
			r, _, tail, err := strconv.UnquoteChar(s.rest, quote)
			if err != nil { // as in Python, an unknown escape keeps its backslash
				r, tail = '\\', s.rest[1:]
			}
			if start := s.at; !utf8.ValidString(s.take(len(s.rest) - len(tail))) {
				fail(start, "this character is not UTF-8; save the file in that encoding")
			}
			value.WriteRune(r)
		}
	}
}

// skipPolicyBody passes the text after a policy's "<", up to the first ">"
// that is outside strings and Python and is not part of an arrow.
func (s *scanner) skipPolicyBody(opened diag.Position) {
	var parentheses []diag.Position
	for {
		if s.skipBlanks(); strings.HasPrefix(s.rest, "{{") {
			s.takeBetween("{{", "}}")
			continue
		}
		t := s.next()
		switch {
		case t.kind == endOfFile:
			fail(opened, "this < has no closing >")
		case t.kind != symbol:
		case t.text == "(":
			parentheses = append(parentheses, t.at)
		case t.text == ")" && len(parentheses) == 0:
			fail(t.at, "this ) closes nothing")
		case t.text == ")":
			parentheses = parentheses[:len(parentheses)-1]
		case t.text == ">" && len(parentheses) > 0:
			fail(parentheses[len(parentheses)-1], "this ( has no closing )")
		case t.text == ">":
			return
		}
	}
}
