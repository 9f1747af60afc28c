package manifest

import (
	"strconv"
	"strings"
)

// fieldPath resolves a field, in any of the server's spellings, against
// content: a.b[0].c, labels[app.kubernetes.io/name], labels.app.kubernetes.io/name
// and .ports[name="http"]. It goes as far as the field exists, and reports whether that is all the way.
func fieldPath(content any, field string) (path []any, exact bool) {
	for field = strings.TrimPrefix(field, "."); field != ""; {
		var step any
		switch value := content.(type) {
		case map[string]any:
			key, rest, found := longestKey(value, field)
			if !found {
				return path, false
			}
			step, content, field = key, value[key], rest
		case []any:
			index, rest, found := listIndex(value, field)
			if !found {
				return path, false
			}
			step, content, field = index, value[index], rest
		default:
			return path, false
		}
		path = append(path, step)
	}
	return path, true
}

// longestKey finds the key that field starts with. Keys may hold dots and brackets themselves.
func longestKey(entries map[string]any, field string) (key, rest string, found bool) {
	bracketed := field[0] == '['
	for end := len(field); end > 0; end-- {
		if end < len(field) && field[end] != '.' && field[end] != '[' {
			continue
		}
		key = field[:end]
		if _, found = entries[key]; !found && bracketed && end >= 2 && field[end-1] == ']' {
			key = field[1 : end-1]
			if _, found = entries[key]; !found {
				key = strings.Trim(key, `"'`)
				_, found = entries[key]
			}
		}
		if found {
			return key, strings.TrimPrefix(field[end:], "."), true
		}
	}
	return "", "", false
}

func listIndex(items []any, field string) (index int, rest string, found bool) {
	selector, rest, closed := strings.Cut(field, "]")
	if !closed || field[0] != '[' {
		return 0, "", false
	}
	selector, rest = selector[1:], strings.TrimPrefix(rest, ".")
	if index, err := strconv.Atoi(selector); err == nil {
		return index, rest, index >= 0 && index < len(items)
	}
	// Of two items with the same keys, the later is the one at fault.
	for i := len(items) - 1; i >= 0; i-- {
		if selects(selector, items[i]) {
			return i, rest, true
		}
	}
	return 0, "", false
}

// selects matches an item against name="http",port=80, or against ="value" for a set.
func selects(selector string, item any) bool {
	entries, _ := item.(map[string]any)
	matched := false
	for pair := range strings.SplitSeq(selector, ",") {
		key, want, _ := strings.Cut(pair, "=")
		value, present := entries[key]
		if key == "" {
			value, present = item, true
		}
		// A key that is absent may have been defaulted.
		if present && scalarText(value) != strings.Trim(want, `"`) {
			return false
		}
		matched = matched || present
	}
	return matched
}

func scalarText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 64)
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

// valueAt returns the value at a path, and how many of its steps exist.
func valueAt(value any, path []any) (any, int) {
	for i, step := range path {
		var found bool
		switch step := step.(type) {
		case string:
			entries, _ := value.(map[string]any)
			value, found = entries[step]
		case int:
			items, _ := value.([]any)
			if found = step < len(items); found {
				value = items[step]
			}
		}
		if !found {
			return nil, i
		}
	}
	return value, len(path)
}
