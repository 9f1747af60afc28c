package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const templateFix = "if this is a template, render it first; if it is text, quote it"

// badCharacter finds what the YAML library refuses without saying where, and the JSON one would replace.
func (d Document) badCharacter() []Problem {
	for i, r := range d.Text {
		switch {
		case r >= ' ' && r < 0x7f, r == '\n', r == '\t':
		case r == utf8.RuneError && !strings.HasPrefix(d.Text[i:], "\ufffd"):
			return d.problemAt(i, "encoding", "this is not UTF-8", "save the file as UTF-8")
		case r == 0:
			return d.problemAt(i, "encoding", "a zero byte: this is binary, or UTF-16 without a byte order mark", "save the file as UTF-8")
		case !d.JSON && (r < 0xa0 && r != 0x85 || r == 0xfffe || r == 0xffff):
			message := fmt.Sprintf("YAML does not allow the control character %U", r)
			return d.problemAt(i, "encoding", message, "remove it, or escape it inside double quotes")
		}
	}
	return nil
}

var (
	errorParts  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`) })
	quotedInput = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)anchor '(.*)'|`(.*)`|(?:key: |number )(.*)") })
)

func cause(err error) (line int, message string) {
	parts := errorParts().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// explain turns a library's error into a problem at the line that causes it.
func (d Document) explain(err error) []Problem {
	hint, message := cause(err)
	if strings.Contains(message, "exceeded max depth") {
		return d.problemAt(0, "limit", tooDeep(), "")
	}
	if strings.Contains(message, "excessive aliasing") {
		return d.problemAt(0, "limit", "aliases make up more of this document than kubectl allows", "")
	}
	if problems := d.explainJSON(); problems != nil {
		return problems
	}
	offset := d.faultyLine(hint, message)
	line, _, _ := strings.Cut(d.Text[offset:], "\n")
	content := strings.TrimLeft(line, " ")
	problems := d.problemAt(offset+len(line)-len(content), "syntax", "not valid YAML: "+message, likelyFix(d.Text, content, message))
	if quoted := quotedInput().FindStringSubmatch(message); quoted != nil {
		problems[0].Quotes = quoted[1] + quoted[2] + quoted[3]
	}
	return problems
}

// explainJSON speaks of JSON where that is what the writer meant.
func (d Document) explainJSON() []Problem {
	rest, isObject := strings.CutPrefix(strings.TrimLeft(d.Text, " \t\n"), "{")
	if !isObject || !strings.HasPrefix(strings.TrimLeft(rest, " \t\n"), `"`) {
		return nil
	}
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(readOnly(d.Text), new(json.RawMessage)), &syntax) {
		return nil
	}
	problems := d.problemAt(max(int(syntax.Offset)-1, 0), "syntax", "not valid JSON: "+syntax.Error(), "")
	if rest, found := strings.CutPrefix(syntax.Error(), "invalid character "); found {
		problems[0].Quotes = rest[:strings.Index(rest, "' ")+1]
	}
	return problems
}

// faultyLine returns the offset of the line at which the document first fails
// with this message. The library often names the start of the enclosing block instead.
func (d Document) faultyLine(hint int, message string) int {
	starts := []int{0}
	for line := range strings.Lines(d.Text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	lines := len(starts) - 1
	first := min(max(hint-1, 0), lines-1)
	const worthSearching = 512 << 10
	if len(d.Text) > worthSearching {
		return starts[first]
	}
	found := first + sort.Search(lines-first, func(i int) bool {
		_, err := parseYAML(d.Text[:starts[first+i+1]])
		if err == nil {
			return false
		}
		line, again := cause(err)
		return again == message && (line == hint || strings.Contains(message, "end of stream"))
	})
	if found == lines {
		found = first
	}
	return starts[found]
}

func likelyFix(text, line, message string) string {
	switch {
	case strings.HasPrefix(line, "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(line, "\u00a0"), strings.Contains(text, ":\u00a0"):
		return "replace the no-break spaces (U+00A0) with plain ones"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.HasPrefix(strings.TrimSpace(text), "//"), strings.HasPrefix(line, "//"):
		return "remove the // comment: JSON has none, and YAML's start with #"
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="), strings.HasPrefix(line, ">>>>>>>"):
		return "resolve the merge conflict"
	case strings.Contains(line, "{{"), strings.Contains(line, "{%"):
		return templateFix
	case strings.Contains(message, "unknown anchor"):
		return "quote a value that starts with *; an alias needs its anchor earlier in the same document"
	case strings.Contains(message, "mapping values are not allowed"):
		return "check the indentation, or quote a value that holds `: `"
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "alphabetic or numeric"):
		return "quote the value"
	case strings.Contains(message, "unknown escape"), strings.Contains(message, "hexdecimal"):
		return "use single quotes, in which a backslash is plain text"
	case strings.Contains(message, "end of stream"):
		return "close the quotes"
	case strings.Contains(message, "expected ':'"):
		return "write `key: value`, with a space after the colon"
	case strings.Contains(message, "<document start>"):
		return "check the indentation, or put a line of --- between two objects"
	case strings.Contains(message, "expected key"), strings.Contains(message, "expected '-'"):
		return "check the indentation and the quotes"
	}
	return ""
}
