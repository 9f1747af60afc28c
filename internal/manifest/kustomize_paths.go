package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// pointerLeadsTo reports whether a JSON pointer is the start of path. Indexes are not compared, since patches shift them.
func pointerLeadsTo(pointer string, path []any) (steps int, leads bool) {
	parts := strings.Split(pointer, "/")[1:]
	if len(parts) == 0 || len(parts) > len(path) {
		return 0, false
	}
	for i, part := range parts {
		if _, isIndex := path[i].(int); isIndex {
			if _, err := strconv.Atoi(part); err != nil && part != "-" {
				return 0, false
			}
		} else if path[i] != strings.NewReplacer("~1", "/", "~0", "~").Replace(part) {
			return 0, false
		}
	}
	return len(parts), true
}

// translate follows a path of built through source, whose lists may be in
// another order. It returns the path in source, and the value there if all of it exists.
func translate(built, source any, path []any) (translated []any, value any, whole bool) {
	for _, step := range path {
		built, _ = valueAt(built, []any{step})
		if index, isIndex := step.(int); isIndex {
			items, _ := source.([]any)
			if step = matchingItem(items, built, index); step == -1 {
				return translated, nil, false
			}
		}
		var steps int
		if source, steps = valueAt(source, []any{step}); steps == 0 {
			return translated, nil, false
		}
		translated = append(translated, step)
	}
	return translated, source, true
}

// matchingItem finds an item by the keys that Kubernetes merges lists on, and failing those by its index.
func matchingItem(items []any, item any, index int) int {
	entries, _ := item.(map[string]any)
	for _, key := range []string{"mountPath", "containerPort", "port", "name", "ip", "topologyKey"} {
		want := entries[key]
		if want == nil || isCollection(want) {
			continue
		}
		same := func(candidate any) bool { value, _ := valueAt(candidate, []any{key}); return value == want }
		if index < len(items) && same(items[index]) {
			return index
		}
		// A name that refers to another object may have gained a prefix or a hash.
		if found := slices.IndexFunc(items, same); found >= 0 || key != "name" || len(entries) > 1 {
			return found
		}
	}
	if index >= len(items) {
		return -1
	}
	return index
}
