package lint

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

type fields = map[string]any

type groupKind struct{ group, kind string }

// These helpers give the zero value for anything missing or of the wrong type, which is the verdict's to report.

func mapAt(content fields, keys ...string) fields {
	for _, key := range keys {
		content, _ = content[key].(fields)
	}
	return content
}

func stringAt(content fields, key string) string {
	text, _ := content[key].(string)
	return text
}

func itemsAt(content fields, key string) iter.Seq2[int, fields] {
	return func(yield func(int, fields) bool) {
		items, _ := content[key].([]any)
		for i, item := range items {
			if item, _ := item.(fields); !yield(i, item) {
				return
			}
		}
	}
}

// hasKeyWith reports whether an object's labels or annotations have a key with one of these words in it.
func hasKeyWith(object fields, words ...string) bool {
	for _, section := range []string{"labels", "annotations"} {
		for key, value := range mapAt(object, "metadata", section) {
			if value != "false" && value != "disabled" && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(key, word) }) {
				return true
			}
		}
	}
	return false
}

// choices offers the names that there are, or nothing if there are none or too many to help.
func choices(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case len(names) == 0 || len(names) > 8:
		return ""
	case len(names) == 1:
		return fmt.Sprintf("did you mean `%s`?", names[0])
	}
	return "use one of `" + strings.Join(names, "`, `") + "`"
}
