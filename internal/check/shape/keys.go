package shape

import (
	"fmt"
	"strconv"
	"strings"
)

// hasKey reports whether an item of a keyed list or a set can be told from the others.
func (v *verifier) hasKey(s *Shape, item any) bool {
	entries, isMap := item.(map[string]any)
	_, isList := item.([]any)
	switch {
	case item == nil:
		v.report(Problem{Rule: ListKey, Message: "this list may not have a null element", Fix: "remove the empty item", Lost: true})
	case s.set && (isMap || isList):
		if s.items.scalar == noScalar {
			v.report(Problem{Rule: ListKey, Message: "server-side apply cannot merge a set whose elements are maps or lists"})
		}
	case s.set:
		return true
	case isMap:
		var names []string
		for _, key := range s.keys {
			if _, has := entries[key.name]; has || key.byDefault != nil {
				return true
			}
			names = append(names, key.name)
		}
		for field := range entries {
			if s.items.fields[field] == nil && s.items.rest == nil && Closest(field, names) != "" {
				return false // The misspelt key is reported as an unknown field.
			}
		}
		v.report(Problem{Rule: ListKey, Message: fmt.Sprintf("an element omits all key fields %q", names), Lost: true})
	}
	return false
}

// repeats compares short lists pair by pair, which allocates nothing, and long ones through seen.
func (s *Shape) repeats(earlier []any, item any, seen map[string]bool) bool {
	if seen != nil {
		key := s.keyOf(item)
		repeated := seen[key]
		seen[key] = true
		return repeated
	}
	for _, other := range earlier {
		if s.sameKey(item, other) {
			return true
		}
	}
	return false
}

func (s *Shape) sameKey(a, b any) bool {
	if s.set {
		return sameScalar(a, b)
	}
	if _, isMap := b.(map[string]any); !isMap {
		return false
	}
	for _, key := range s.keys {
		if !sameScalar(key.in(a), key.in(b)) {
			return false
		}
	}
	return true
}

func (k listKey) in(item any) any {
	if value, has := item.(map[string]any)[k.name]; has {
		return value
	}
	return k.byDefault
}

func sameScalar(a, b any) bool {
	switch a := a.(type) {
	case map[string]any, []any:
		return false
	case float64:
		if whole, ok := b.(int64); ok {
			return a == float64(whole)
		}
	case int64:
		if real, ok := b.(float64); ok {
			return float64(a) == real
		}
	}
	return a == b
}

func (s *Shape) keyOf(item any) string {
	if s.set {
		return "[=" + literal(item) + "]"
	}
	var parts []string
	for _, key := range s.keys {
		parts = append(parts, key.name+"="+literal(key.in(item)))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func literal(value any) string {
	if text, ok := value.(string); ok {
		return strconv.Quote(text)
	}
	return fmt.Sprint(value)
}
