package shape

import (
	"maps"
	"slices"
)

// Verify returns all that server-side apply's typing step would refuse in
// Kubernetes 1.minor, and a lower bound of the object's size as JSON. mended
// is content made to fit, by guessing what was meant, so that the rules that
// come after typing can still judge the rest. It keeps places in lists, and
// shares with content whatever did fit.
func (s *Shape) Verify(content map[string]any, minor int) (mended map[string]any, problems []Problem, size int) {
	v := verifier{minor: minor}
	v.path = make(Path, 0, 12)
	if mended = v.entries(s, nil, content); mended == nil {
		mended = content
	}
	return mended, v.problems, v.size
}

type verifier struct {
	trail
	minor, size int
}

// value reports whether all of value fits and, if not, what could stand for it, or nil.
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
			if mended := v.entries(s, parent, value); mended != nil {
				return mended, false
			}
		}
	case []any:
		if fits = s.items != nil; fits {
			if mended := v.items(s, parent, value); mended != nil {
				return mended, false
			}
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

// entries returns a mended copy, or nil if all entries fit.
func (v *verifier) entries(s, parent *Shape, entries map[string]any) (mended map[string]any) {
	for key, value := range entries {
		v.size += len(key) + 4
		v.enterKey(key)
		child := s.rest
		if field := s.fields[key]; field != nil && field.existsIn(v.minor) {
			child = field.shape
		}
		meantKey, fits := key, false
		if child == nil {
			v.size += SizeOf(value)
			meantKey, value = v.unknownField(s, parent, entries, key)
		} else {
			value, fits = v.value(child, s, value)
		}
		v.leave()
		if fits {
			continue
		}
		if mended == nil {
			mended = maps.Clone(entries)
		}
		if delete(mended, key); value != nil {
			mended[meantKey] = value
		}
	}
	return mended
}

// items returns a mended copy, or nil if all items fit.
func (v *verifier) items(s, parent *Shape, items []any) (mended []any) {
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
		if meant, fits := v.value(s.items, parent, item); !fits {
			if mended == nil {
				mended = slices.Clone(items)
			}
			mended[i] = meant
		}
		v.leave()
	}
	return mended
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
