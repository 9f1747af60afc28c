package gen

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Dialect is how a regular expression engine spells the assertions on which engines differ.
type Dialect struct{ EndText, BeginLine, EndLine, Boundary, NoBoundary string }

// Translate respells one of Kubernetes' RE2 patterns for another engine. It
// uses no shorthand, since \d, \w, \s, the dot, $ and (?i) mean other things in Java and Rust.
func (d Dialect) Translate(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return pattern // The schema reader has refused such a pattern.
	}
	return d.spell(parsed)
}

func (d Dialect) spell(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return literal(re)
	case syntax.OpCharClass, syntax.OpNoMatch:
		return class(re.Rune)
	case syntax.OpAnyCharNotNL:
		return `[^\n]`
	case syntax.OpAnyChar:
		return `[\s\S]`
	case syntax.OpBeginText:
		return "^"
	case syntax.OpEndText:
		return d.EndText
	case syntax.OpBeginLine:
		return d.BeginLine
	case syntax.OpEndLine:
		return d.EndLine
	case syntax.OpWordBoundary:
		return d.Boundary
	case syntax.OpNoWordBoundary:
		return d.NoBoundary
	case syntax.OpCapture:
		return "(" + d.spell(re.Sub[0]) + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return d.repeat(re)
	}
	var parts []string
	for _, sub := range re.Sub {
		part := d.spell(sub)
		if re.Op == syntax.OpConcat && sub.Op == syntax.OpAlternate {
			part = "(?:" + part + ")"
		}
		parts = append(parts, part)
	}
	if re.Op == syntax.OpAlternate {
		return strings.Join(parts, "|")
	}
	return strings.Join(parts, "")
}

// repeat drops laziness, which cannot change whether there is a match.
func (d Dialect) repeat(re *syntax.Regexp) string {
	sub := re.Sub[0]
	text := d.spell(sub)
	single := sub.Op == syntax.OpCapture || sub.Op == syntax.OpCharClass || sub.Op == syntax.OpAnyChar ||
		sub.Op == syntax.OpAnyCharNotNL || sub.Op == syntax.OpLiteral && len(sub.Rune) == 1
	if !single {
		text = "(?:" + text + ")"
	}
	switch {
	case re.Op == syntax.OpStar:
		return text + "*"
	case re.Op == syntax.OpPlus:
		return text + "+"
	case re.Op == syntax.OpQuest:
		return text + "?"
	case re.Max < 0:
		return fmt.Sprintf("%s{%d,}", text, re.Min)
	case re.Max == re.Min:
		return fmt.Sprintf("%s{%d}", text, re.Min)
	}
	return fmt.Sprintf("%s{%d,%d}", text, re.Min, re.Max)
}

func literal(re *syntax.Regexp) string {
	var out strings.Builder
	for _, r := range re.Rune {
		if re.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
			out.WriteString(escape(r, `\.+*?()|[]{}^$`))
			continue
		}
		out.WriteString("[" + string(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			out.WriteRune(other)
		}
		out.WriteByte(']')
	}
	return out.String()
}

// class spells sorted pairs of lowest and highest rune.
func class(ranges []rune) string {
	open, empty := "[", `[^\s\S]`
	if len(ranges) > 0 && ranges[0] == 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		open, empty, ranges = "[^", `[\s\S]`, slices.Clone(ranges[1:len(ranges)-1])
		for i := 0; i < len(ranges); i += 2 {
			ranges[i]++
			ranges[i+1]--
		}
	}
	var out strings.Builder
	const special = `\[]^-`
	for i := 0; i < len(ranges); i += 2 {
		low, high := ranges[i], ranges[i+1]
		// No text holds a surrogate, and no source file can.
		if utf16.IsSurrogate(low) {
			low = 0xe000
		}
		if utf16.IsSurrogate(high) {
			high = 0xd7ff
		}
		if low > high {
			continue
		}
		out.WriteString(escape(low, special))
		if high > low+1 {
			out.WriteByte('-')
		}
		if high > low {
			out.WriteString(escape(high, special))
		}
	}
	if out.Len() == 0 {
		return empty
	}
	return open + out.String() + "]"
}

func escape(r rune, special string) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\t':
		return `\t`
	case r <= 0xff && !unicode.IsPrint(r):
		return fmt.Sprintf(`\x%02x`, r)
	case strings.ContainsRune(special, r):
		return `\` + string(r)
	}
	return string(r)
}
