// Package shape is the typing step of server-side apply: which fields a kind
// has, what each holds, and which lists have keys. The server's own walker
// stops at the first unknown field, gives no paths as data and needs the schema
// of every kind loaded; this one is built for each kind on first use.
package shape

import (
	"slices"
	"strconv"
	"strings"
)

type scalar uint8

const (
	noScalar scalar = iota
	stringScalar
	numberScalar
	boolScalar
	anyScalar
)

// Shape is what may stand at one place in an object. Null may stand anywhere.
type Shape struct {
	scalar scalar
	// free accepts any value.
	free bool

	// items is set for lists.
	items *Shape
	keys  []listKey
	set   bool

	isMap  bool
	fields map[string]*member
	// rest is the shape of keys that are not fields; nil refuses them.
	rest *Shape

	// decoder is set for Go types that are not filled by their reflect.Kind.
	decoder decoder
}

type member struct {
	shape *Shape
	// index finds the Go field. It is nil for a field that only older versions have.
	index []int
	// first and last are the minor versions that have the field; 0 means all.
	first, last int
}

func (m *member) existsIn(minor int) bool {
	return m.first == 0 || m.first <= minor && minor <= m.last
}

type listKey struct {
	name      string
	byDefault any
}

// Step is a key of a map or, where Index is not negative, a place in a list.
type Step struct {
	Key   string
	Index int
}

// Path leads from the root of an object to a value.
type Path []Step

// Child returns a new path that ends in key.
func (p Path) Child(key string) Path { return append(slices.Clip(p), Step{key, -1}) }

// String spells the path as server-side apply does, with dots before all keys.
func (p Path) String() string { return p.spell(false) }

// Exact spells the path with brackets around keys that dots would split.
func (p Path) Exact() string { return p.spell(true) }

func (p Path) spell(exact bool) string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.Index >= 0:
			out.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case exact && strings.ContainsAny(step.Key, ".["):
			out.WriteString("[" + step.Key + "]")
		case i > 0:
			out.WriteString("." + step.Key)
		default:
			out.WriteString(step.Key)
		}
	}
	return out.String()
}

// Rules that problems name.
const (
	UnknownField = "unknown-field"
	WrongType    = "wrong-type"
	ListKey      = "list-key"
	BadValue     = "invalid-value"
	// Overflow is the one problem that the server lets pass.
	Overflow = "integer-overflow"
)

// Problem is a value that does not fit. Its text never quotes a value, except a list's key.
type Problem struct {
	Path               Path
	Rule, Message, Fix string
	// Meant is the field that an unknown one was taken for.
	Meant string
	// Lost says that mending drops the value, so rules that refer to it may misfire.
	Lost bool
}

// Field is the place as the server names it, which for a list's key is the list.
func (p Problem) Field() string {
	if p.Rule == ListKey {
		return p.Path[:len(p.Path)-1].String()
	}
	return p.Path.String()
}

// trail is what a walk has passed through and found.
type trail struct {
	path     Path
	problems []Problem
}

func (t *trail) enterKey(key string) { t.path = append(t.path, Step{key, -1}) }
func (t *trail) enterIndex(i int)    { t.path = append(t.path, Step{Index: i}) }
func (t *trail) leave()              { t.path = t.path[:len(t.path)-1] }

func (t *trail) report(problem Problem) {
	problem.Path = slices.Clone(t.path)
	t.problems = append(t.problems, problem)
}

func (s *Shape) mismatch(value any) string {
	return "expected " + s.describe() + ", got " + describe(value)
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}

func (s *Shape) describe() string {
	switch {
	case s.items != nil:
		return "a list"
	case s.isMap:
		return "a map"
	}
	return [...]string{stringScalar: "a string", numberScalar: "a number", boolScalar: "a boolean", anyScalar: "a string or a number"}[s.scalar]
}
