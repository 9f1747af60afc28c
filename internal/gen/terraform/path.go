package terraform

import (
	"fmt"
	"strings"
)

// Path leads into a configuration by attribute names (Name), map keys (string) and list indexes (int).
type Path []any

// Name is the step of a Path to an attribute.
type Name string

// PathTo translates a path of keys and indexes into an object.
func (t *Type) PathTo(inObject []any) Path {
	var path Path
	for i, step := range inObject {
		field, _ := step.(string)
		switch a := t.attributeOf(field); {
		case t.Elem != nil:
			path, t = append(path, step), t.Elem
		case t.Form != Object:
			return append(path, inObject[i:]...)
		case a == nil:
			return path
		case a.Spread:
			return append(append(path, Name(a.Name)), inObject[i:]...)
		default:
			path, t = append(path, Name(a.Name)), a.Type
		}
	}
	return path
}

// String spells a path as an HCL traversal.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch step := step.(type) {
		case Name:
			text.WriteString("." + string(step))
		case string:
			if bare(step) {
				text.WriteString("." + step)
			} else {
				text.WriteString("[" + quote(step) + "]")
			}
		default:
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
