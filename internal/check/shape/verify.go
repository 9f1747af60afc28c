package shape

import (
	"fmt"
	"strconv"
	"strings"
)

// Verify returns all that server-side apply's typing step would refuse in
// Kubernetes 1.minor, and a lower bound of the object's size as JSON.
func (s *Shape) Verify(content map[string]any, minor int) (problems []Problem, size int) {
	v := verifier{minor: minor}
	v.path = make(Path, 0, 12)
	v.value(s, nil, content)
	return v.problems, v.size
}

// Mend changes content to fit, guessing what was meant, so that the rules that
// come after typing can still judge the rest. Places in lists are kept.
func (s *Shape) Mend(content map[string]any, minor int) {
	v := verifier{minor: minor, mend: true}
	v.value(s, nil, content)
}

type verifier struct {
	trail
	minor, size int
	mend        bool
}

// value reports whether value itself fits and, if not, what could stand for it.
func (v *verifier) value(s, parent *Shape, value any) (mended any, fits bool) {
	if s.free {
		v.size += SizeOf(value)
		return nil, true
	}
	switch value := value.(type) {
	case nil:
		fits = true
	case string:
		if fits = s.scalar == stringScalar || s.scalar == anyScalar; fits {
			v.size += len(value) + 2
		}
	case bool:
		fits = s.scalar == boolScalar || s.scalar == anyScalar
	case map[string]any:
		if fits = s.isMap; fits {
			v.entries(s, parent, value)
		}
	case []any:
		if fits = s.items != nil; fits {
			v.items(s, parent, value)
		}
	default:
		fits = s.scalar == numberScalar || s.scalar == anyScalar
	}
	if fits {
		return nil, true
	}
	v.size += SizeOf(value)
	return v.wrongType(s, value), false
}

func (v *verifier) entries(s, parent *Shape, entries map[string]any) {
	for key, value := range entries {
		v.size += len(key) + 4
		v.enterKey(key)
		child := s.rest
		if field := s.fields[key]; field != nil && field.existsIn(v.minor) {
			child = field.shape
		}
		if child == nil {
			v.size += SizeOf(value)
			v.unknownField(s, parent, entries, key)
		} else if mended, fits := v.value(child, s, value); !fits && v.mend {
			entries[key] = mended
			if mended == nil {
				delete(entries, key)
			}
		}
		v.leave()
	}
}

func (v *verifier) items(s, parent *Shape, items []any) {
	keyed := s.set || len(s.keys) > 0
	var seen map[string]bool
	if keyed && len(items) > 8 {
		seen = make(map[string]bool, len(items))
	}
	for i, item := range items {
		v.enterIndex(i)
		if keyed && v.hasKey(s, item) && s.repeats(items[:i], item, seen) {
			v.report(Problem{Rule: ListKey, Message: "duplicate entries for key " + s.keyOf(item), Fix: "remove or rename one of them"})
		}
		if mended, fits := v.value(s.items, parent, item); !fits && v.mend {
			items[i] = mended
		}
		v.leave()
	}
}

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

// SizeOf is a lower bound on the length of a value as JSON.
func SizeOf(value any) int {
	size := 1
	switch value := value.(type) {
	case string:
		size += len(value) + 1
	case []any:
		for _, item := range value {
			size += SizeOf(item)
		}
	case map[string]any:
		for key, item := range value {
			size += len(key) + 3 + SizeOf(item)
		}
	}
	return size
}
