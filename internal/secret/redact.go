package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A value shorter than this is hidden only where it stands as a word, or a
// secret "a" would blank a letter of every message.
const shortValue = 6

// Redactor hides known values in free text. It is safe for concurrent use, and a nil one hides nothing.
type Redactor struct{ forms []string }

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
	return &Redactor{slices.Compact(forms)}
}

// Redact returns text with every known value hidden.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	// Every match is found first, since hiding one value could leave part of another that overlaps it.
	var spans [][2]int
	for _, form := range r.forms {
		for from := 0; ; {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(form)
			if len(form) >= shortValue || standsAlone(text[:start], text[from:]) {
				spans = append(spans, [2]int{start, from})
			}
		}
	}
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var out strings.Builder
	end := 0
	for _, span := range spans {
		if span[0] >= end {
			out.WriteString(text[end:span[0]])
			out.WriteString(Hidden)
		}
		end = max(end, span[1])
	}
	out.WriteString(text[end:])
	return out.String()
}

func standsAlone(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(last) && !inWord(next)
}

var (
	secretWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)kind\W+\w*secret|stringData|secretGenerator|literals|password["']?\s*:`)
	})
	dataKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)\bdata["']?\s*(:|$)|path\W+/data\b`) })
)

// Suspect reports whether text that could not be parsed may hold secret values.
func Suspect(text string) bool {
	// UTF-16 with no byte order mark has a zero between the letters.
	text = strings.ReplaceAll(text, "\x00", "")
	return secretWords().MatchString(text) || !strings.Contains(text, "ConfigMap") && dataKey().MatchString(text)
}
