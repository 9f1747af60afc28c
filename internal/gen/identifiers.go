package gen

import (
	"strconv"
	"strings"
)

// Pascal makes an exported ASCII identifier of any text: "max-conns" gives
// MaxConns, and "2fa" gives X2fa.
func Pascal(text string) string {
	out := make([]byte, 0, len(text)+1)
	wordStart := true
	for _, c := range []byte(text) {
		switch {
		case !isLetter(c) && !isDigit(c):
			wordStart = true
			continue
		case wordStart && c >= 'a':
			c -= 'a' - 'A'
		}
		out, wordStart = append(out, c), false
	}
	if len(out) == 0 || isDigit(out[0]) {
		return "X" + string(out)
	}
	return string(out)
}

// IsIdentifier reports whether text is an ASCII letter, then letters, digits and underscores.
func IsIdentifier(text string) bool {
	for i, c := range []byte(text) {
		if !isLetter(c) && (i == 0 || !isDigit(c) && c != '_') {
			return false
		}
	}
	return text != ""
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Numbered returns name, with the first number from 1 up that makes it free if it is taken.
func Numbered(name string, taken func(string) bool) string {
	return Numbering{}.Next(name, taken)
}

// Numbering is Numbered for many names, none of which becomes free again. It remembers where each search ended.
type Numbering map[string]int

// Next returns name, or name with the next number that makes it free.
func (last Numbering) Next(name string, taken func(string) bool) string {
	free := name
	for taken(free) {
		last[name]++
		free = name + strconv.Itoa(last[name])
	}
	return free
}

// singular names one member of a list or map: "conditions" gives "condition".
func singular(word string) string {
	for _, ending := range [...][2]string{
		{"eries", "eries"}, {"ookies", "ookie"}, {"ies", "y"}, {"sses", "ss"}, {"tuses", "tus"}, {"liases", "lias"},
		{"yses", "ysis"}, {"xes", "x"}, {"aches", "ache"}, {"ches", "ch"}, {"shes", "sh"},
		{"ss", "ss"}, {"us", "us"}, {"sis", "sis"}, {"lias", "lias"}, {"tls", "tls"}, {"dns", "dns"}, {"s", ""},
	} {
		if stem, found := strings.CutSuffix(word, ending[0]); found && stem+ending[1] != "" {
			return stem + ending[1]
		}
	}
	return word
}
