package schema

import (
	"fmt"
	"slices"
)

// as converts a value, of which nil is the zero.
func as[T any](r *reader, value any, want string) T {
	converted, ok := value.(T)
	if !ok && value != nil {
		r.failf("must be %s", want)
	}
	return converted
}

func (r *reader) text(value any) string { return as[string](r, value, "a string") }

func (r *reader) flag(value any) bool { return as[bool](r, value, "true or false") }

func (r *reader) texts(value any) []string {
	var texts []string
	for _, item := range as[[]any](r, value, "a list") {
		texts = append(texts, as[string](r, item, "a list of strings"))
	}
	return texts
}

func (r *reader) number(value any) *float64 {
	if whole, ok := value.(int64); ok {
		return new(float64(whole))
	}
	return new(as[float64](r, value, "a number"))
}

func (r *reader) count(value any) *int64 {
	if f, ok := value.(float64); ok && f == float64(int64(f)) {
		return new(int64(f))
	}
	return new(as[int64](r, value, "a whole number"))
}

// distinct drops the repeats that the server allows in an enum, and most languages do not.
func distinct(values []any) []any {
	seen := make(map[string]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(value any) bool {
		key := fmt.Sprintf("%#v", value)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
