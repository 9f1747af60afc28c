package secret

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A value shorter than this is hidden only where it stands as a word, or a
// secret "a" would blank a letter of every message.
const shortValue = 6

// Redactor hides known values in free text. It is safe for concurrent use, and a nil one hides nothing.
type Redactor struct {
	// forms is sorted, so that the cost of a text hardly depends on how many there are.
	forms []string
	// starts marks the bytes that a form begins with.
	starts [256]bool
}

// NewRedactor hides the values as they are, quoted, in base64, and line by line.
func NewRedactor(values ...string) *Redactor {
	var forms []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if trimmed == "" {
			continue
		}
		quoted := strconv.Quote(trimmed)
		inJSON, _ := json.Marshal(trimmed)
		forms = append(forms, trimmed, quoted[1:len(quoted)-1], string(inJSON[1:len(inJSON)-1]),
			base64.StdEncoding.EncodeToString([]byte(value)))
		for line := range strings.Lines(trimmed) {
			if line = strings.TrimSpace(line); len(line) >= shortValue {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	r := &Redactor{forms: slices.Compact(forms)}
	for _, form := range r.forms {
		r.starts[form[0]] = true
	}
	return r
}

// Redact returns text with every known value hidden.
func (r *Redactor) Redact(text string) string {
	if r == nil || len(r.forms) == 0 {
		return text
	}
	var out strings.Builder
	written := 0
	// Places inside a match are tried too, since another value may overlap it.
	for start := range len(text) {
		end := r.matchEnd(text, start)
		if end == start {
			continue
		}
		if start >= written {
			out.WriteString(text[written:start])
			out.WriteString(Hidden)
		}
		written = max(written, end)
	}
	if written == 0 {
		return text
	}
	return out.String() + text[written:]
}

// matchEnd returns where the longest form that stands at start ends, or start if none does.
func (r *Redactor) matchEnd(text string, start int) int {
	for rest := text[start:]; rest != "" && r.starts[rest[0]]; {
		i, found := slices.BinarySearch(r.forms, rest)
		switch end := start + len(rest); {
		case found && (len(rest) >= shortValue || standsAlone(text[:start], text[end:])):
			return end
		case i == 0:
			return start
		}
		// Any shorter form that rest begins with is also the beginning of the form that sorts before it.
		rest = commonPrefix(r.forms[i-1], rest)
	}
	return start
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func standsAlone(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(last) && !inWord(next)
}
