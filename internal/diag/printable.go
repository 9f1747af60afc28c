package diag

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what a terminal would obey rather than show, so that text
// from files, logs and servers stays text. Newlines and tabs are kept.
func Printable(text string) string {
	if !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if obeyed(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func obeyed(r rune) bool {
	// A lone byte that is not UTF-8 can be an eight-bit control code.
	return r == unicode.ReplacementChar || unicode.Is(unicode.Bidi_Control, r) ||
		unicode.IsControl(r) && r != '\n' && r != '\t'
}

// ShellQuote makes text one word that a POSIX shell takes literally.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
