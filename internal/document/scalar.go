package document

import "strings"

// word gives the value of the bare words that YAML 1.1 does not read as strings.
func word(text string) (value any, found bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	case "", "~", "null", "Null", "NULL":
		return nil, true
	}
	return nil, false
}

// surelyString reports whether bare text cannot be a boolean, a null or a number in any notation.
func surelyString(text string) bool {
	if len(text) <= len("false") {
		if _, found := word(text); found {
			return false
		}
	}
	if c := text[0]; (c < '0' || c > '9') && c != '-' && c != '+' && c != '.' {
		return true
	}
	// Underscores may stand anywhere in a number, and 0x, 0o and 0b bring other digits.
	digits, startsWithZero := strings.CutPrefix(strings.TrimLeft(text, "+-_"), "0")
	if startsWithZero && strings.IndexAny(strings.TrimLeft(digits, "_"), "xXoObB") == 0 {
		return strings.Trim(text, "+-_0123456789abcdefABCDEFxXoO") != ""
	}
	dots := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '.':
			dots++
		case '0' <= c && c <= '9', c == 'e', c == 'E', c == '-', c == '+', c == '_':
		default:
			return !isNotFinite(text)
		}
	}
	return dots > 1
}
