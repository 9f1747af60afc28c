package manifest

import (
	"strconv"
	"strings"
)

// Resolve follows a field in any of the server's spellings: a.b[0].c, labels[app.kubernetes.io/name],
// labels.app.kubernetes.io/name and .ports[name="http"]. It returns the keys (string) and
// indexes (int) of the part that exists, the value there, and the rest of the field.
func (o *Object) Resolve(field string) (path []any, value any, rest string) {
	value, rest = o.Content, strings.TrimPrefix(field, ".")
	for rest != "" {
		switch parent := value.(type) {
		case map[string]any:
			key, after, found := longestKey(parent, rest)
			if !found {
				return path, value, rest
			}
			path, value, rest = append(path, key), parent[key], after
		case []any:
			index, after, found := listIndex(parent, rest)
			if !found {
				return path, value, rest
			}
			path, value, rest = append(path, index), parent[index], after
		default:
			return path, value, rest
		}
	}
	return path, value, ""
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
	// Some of the server's paths differ from the field in case, as in "iscsi.IQN".
	end := strings.IndexAny(field+".", ".[")
	for key := range entries {
		if !bracketed && strings.EqualFold(key, field[:end]) {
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

func isCollection(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}
