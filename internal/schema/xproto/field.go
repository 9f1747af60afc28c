package xproto

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

func (f *field) isList() bool {
	return f.modifier == "repeated" || f.target != "" && strings.HasSuffix(f.typeName.text, "tomany")
}

// isRequired reports whether the user must write the field.
func (f *field) isRequired() bool {
	return f.modifier == "required" && !f.mayBeBlank() && !f.options["default"].isSet() && !f.options["auto_now_add"].isTrue()
}

func (f *field) mayBeBlank() bool {
	return f.modifier != "required" || f.options["blank"].isTrue() || f.options["null"].isTrue()
}

// inStatus reports a field that the system writes, not the user.
func (f *field) inStatus() bool {
	return f.options["feedback_state"].isTrue() || f.options["bookkeeping_state"].isTrue()
}

// object gives the schema of some fields. within lists the messages that enclose them.
func (r *reader) object(fields []*field, within []*message) map[string]any {
	properties := map[string]any{}
	object := map[string]any{"type": "object", "properties": properties}
	var required []any
	for _, f := range fields {
		if !r.admit(f) {
			break
		}
		if strings.Contains(f.name.text, ".") {
			r.errorf(f.name.at, "a field's name cannot have a dot")
		}
		properties[f.name.text] = r.property(f, within)
		if f.isRequired() {
			required = append(required, f.name.text)
		}
	}
	if required != nil {
		object["required"] = required
	}
	return object
}

// admit counts a field against the limits, and reports the first that is over one.
func (r *reader) admit(f *field) bool {
	if r.fieldCount++; r.fieldCount > maxFields {
		if r.fieldCount == maxFields+1 {
			r.errorf(f.name.at, "the model has more than %d fields", maxFields)
		}
		return false
	}
	const perField, perValue = 200, 20 // keywords and indentation
	bytes := perField + len(f.name.text) + len(f.target) + len(f.reverse)
	for _, option := range f.options {
		bytes += len(option.text)
	}
	for _, value := range r.enum(f) {
		bytes += perValue + len(value.(string))
	}
	return r.grow(bytes, f.name.at)
}

// enum returns the values of a field's type if that is an enum, preferring one of the same file.
func (r *reader) enum(f *field) []any {
	name := unqualified(f.typeName.text)
	if values := f.message.file.enums[name]; values != nil {
		return values
	}
	return r.enums[name]
}

func (r *reader) property(f *field, within []*message) map[string]any {
	property := r.baseType(f, within)
	switch property["type"] {
	case "string":
		r.limitString(f, property)
	case "integer", "number":
		r.limitNumber(f, property)
	}
	r.addChoices(f, property)
	if f.isList() {
		property = map[string]any{"type": "array", "items": property}
		if f.target != "" {
			property["x-kubernetes-list-type"] = "set"
		}
	}
	r.addDefault(f, property)
	if description := describe(f); description != "" {
		property["description"] = description
	}
	for _, name := range []string{"unique", "unique_with"} {
		if option := f.options[name]; option.isSet() && !strings.EqualFold(option.text, "false") {
			r.warnf(option.at, "xproto-unique", "%s on %s.%s is not carried over: only metadata.name is unique", name, f.message.name.text, f.name.text)
		}
	}
	return property
}

func describe(f *field) string {
	text := cmp.Or(f.options["help_text"].text, f.options["verbose_name"].text)
	if f.target == "" {
		return text
	}
	if text != "" {
		text = strings.TrimSuffix(text, ".") + ". "
	}
	text += "Links by name to " + f.target + " in the same namespace"
	if f.reverse != "" {
		text += " (reverse name " + f.reverse + ")"
	}
	return text + "."
}

func (r *reader) baseType(f *field, within []*message) map[string]any {
	if f.target != "" {
		return map[string]any{"type": "string", "maxLength": int64(253)}
	}
	switch f.typeName.text {
	case "string":
		return map[string]any{"type": "string"}
	case "bytes":
		return map[string]any{"type": "string", "format": "byte"}
	case "bool":
		return map[string]any{"type": "boolean"}
	case "float", "double":
		return map[string]any{"type": "number"}
	case "int32", "sint32", "sfixed32":
		return map[string]any{"type": "integer", "format": "int32"}
	case "int64", "sint64", "sfixed64":
		return map[string]any{"type": "integer", "format": "int64"}
	case "uint32", "fixed32":
		return map[string]any{"type": "integer", "format": "int64", "minimum": int64(0), "maximum": int64(math.MaxUint32)}
	case "uint64", "fixed64":
		return map[string]any{"type": "integer", "format": "int64", "minimum": int64(0)}
	}
	if values := r.enum(f); values != nil {
		return map[string]any{"type": "string", "enum": slices.Clone(values)}
	}
	switch m := r.find(f.typeName.text, f.message); {
	case m == nil:
		r.errorf(f.typeName.at, "unknown type %s", f.typeName.text)
	case slices.Contains(within, m) || len(within) > maxDepth:
		r.errorf(f.typeName.at, "%s contains itself or nests more than %d deep, which a CRD cannot express; use a link", m.name.text, maxDepth)
	default:
		return r.object(r.flatten(m, nil), append(within, m))
	}
	return map[string]any{"type": "object"}
}
