package terraform

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/gen"
)

// encoder writes content as HCL that Decode turns back into the same content.
type encoder struct {
	out   strings.Builder
	path  Path
	depth int
	// misfit is the first reason why the type cannot carry the content exactly.
	misfit string
}

// member is one line of a block or an object. A nil type means that the value is written as it is.
type member struct {
	key     string
	field   string
	t       *Type
	content any
}

func (e *encoder) refuse(reason string) {
	if e.misfit == "" {
		e.misfit = strings.TrimSpace(e.path.String() + " " + reason)
	}
}

func (e *encoder) indent() string { return strings.Repeat("  ", e.depth) }

func (e *encoder) value(t *Type, content any) {
	if t == nil {
		e.literal(nil, content)
		return
	}
	text, isText := content.(string)
	switch t.Form {
	case Dynamic, JSONText:
		if t.Form == Dynamic && !isText && content != nil {
			e.literal(nil, content)
		} else {
			e.encoded(content)
		}
		return
	case IntOrString, Quantity:
		if isText && (numeral(t.Form, text) != nil || strings.HasPrefix(text, `"`)) {
			e.encoded(content)
			return
		}
	}
	if !t.takes(content) {
		e.refuse("is not of the schema's type")
		return
	}
	if fields, isMap := content.(map[string]any); isMap && t.Form == Object {
		e.braces(e.attributes(t, fields))
	} else if t.Form == Quantity && !isText {
		e.out.WriteString(quote(numericQuantity(scalar(content))))
	} else {
		e.literal(t.Elem, content)
	}
}

func (t *Type) takes(content any) bool {
	switch content.(type) {
	case string:
		return t.Form == String || t.Form == IntOrString || t.Form == Quantity
	case int64:
		return t.Form == Number || t.Form == IntOrString || t.Form == Quantity
	case float64:
		return t.Form == Number || t.Form == Quantity && numeral(Quantity, numericQuantity(scalar(content))) == content
	case bool:
		return t.Form == Bool
	case []any:
		return t.Form == List
	case map[string]any:
		return t.Form == Map || t.Form == Object
	}
	return false
}

func (e *encoder) encoded(content any) {
	if !normal(gen.JSON(content)) {
		e.refuse(notNormal)
	}
	e.out.WriteString("jsonencode(")
	e.literal(nil, content)
	e.out.WriteString(")")
}

const notNormal = "holds text that Terraform would normalise"

func (e *encoder) literal(elem *Type, content any) {
	switch content := content.(type) {
	case map[string]any:
		members := make([]member, 0, len(content))
		for _, key := range slices.Sorted(maps.Keys(content)) {
			members = append(members, member{key, key, elem, content[key]})
		}
		e.braces(members)
	case []any:
		e.list(elem, content)
	case string:
		if !normal(content) {
			e.refuse(notNormal)
		}
		e.out.WriteString(quote(content))
	default:
		e.out.WriteString(scalar(content))
	}
}

func scalar(content any) string {
	switch content := content.(type) {
	case nil:
		return "null"
	case string:
		return content
	case float64:
		return strconv.FormatFloat(content, 'g', -1, 64)
	}
	return fmt.Sprint(content)
}

// attributes sorts an object's fields into the attributes of t.
func (e *encoder) attributes(t *Type, fields map[string]any) []member {
	var members []member
	rest := maps.Clone(fields)
	for _, a := range t.Attributes {
		content, set := rest[a.Field]
		switch {
		case a.Spread && len(rest) > 0:
			members, rest = append(members, member{a.Name, a.Name, a.Type, rest}), nil
		case a.Spread:
		case set:
			members = append(members, member{a.Name, a.Field, a.Type, content})
			delete(rest, a.Field)
		case a.Required:
			e.refuse("lacks the required field " + quote(a.Field))
		}
	}
	if len(rest) > 0 {
		e.refuse("has the field " + quote(slices.Min(slices.Collect(maps.Keys(rest)))) + ", for which there is no attribute")
	}
	return members
}

func (e *encoder) braces(members []member) {
	if len(members) == 0 {
		e.out.WriteString("{}")
		return
	}
	e.out.WriteString("{\n")
	e.depth++
	for i, m := range members {
		if !normal(m.key) {
			e.refuse(notNormal)
		}
		if !bare(m.key) {
			members[i].key = quote(m.key)
		}
	}
	e.lines(members...)
	e.depth--
	e.out.WriteString(e.indent() + "}")
}

// lines aligns the equals signs of neighbours, as `tofu fmt` does. Passing
// the text through hclwrite.Format instead would cost more than all the encoding.
func (e *encoder) lines(members ...member) {
	for len(members) > 0 {
		neighbours := slices.IndexFunc(members, func(m member) bool { return spansLines(m.content) })
		if neighbours < 0 {
			neighbours = len(members)
		}
		neighbours = max(neighbours, 1)
		width := 0
		for _, m := range members[:neighbours] {
			width = max(width, columns(m.key))
		}
		for _, m := range members[:neighbours] {
			m.key += strings.Repeat(" ", width-columns(m.key))
			e.line(m)
		}
		members = members[neighbours:]
	}
}

func (e *encoder) line(m member) {
	e.path = append(e.path, m.field)
	defer func() { e.path = e.path[:len(e.path)-1] }()
	if m.content == nil && m.t != nil && m.t.Form != Dynamic && m.t.Form != JSONText {
		e.refuse("is null, which in Terraform means unset")
	}
	e.out.WriteString(e.indent() + m.key + " = ")
	text, _ := m.content.(string)
	if lines, ok := heredoc(text, e.indent()); ok && (m.t == nil || m.t.Form == String) {
		e.out.WriteString(lines)
	} else {
		e.value(m.t, m.content)
	}
	e.out.WriteString("\n")
}

func (e *encoder) list(elem *Type, items []any) {
	short := !spansLines(items)
	e.out.WriteString("[")
	e.depth++
	for i, item := range items {
		if !short {
			e.out.WriteString("\n" + e.indent())
		} else if i > 0 {
			e.out.WriteString(" ")
		}
		e.path = append(e.path, i)
		e.value(elem, item)
		e.path = e.path[:len(e.path)-1]
		if !short || i < len(items)-1 {
			e.out.WriteString(",")
		}
	}
	e.depth--
	if !short {
		e.out.WriteString("\n" + e.indent())
	}
	e.out.WriteString("]")
}

// spansLines reports whether a value's brackets close on a later line.
func spansLines(content any) bool {
	fields, _ := content.(map[string]any)
	items, _ := content.([]any)
	width := 0
	for _, item := range items {
		switch item.(type) {
		case map[string]any, []any:
			return true
		}
		width += len(scalar(item)) + 4
	}
	return len(fields) > 0 || width > 70
}
