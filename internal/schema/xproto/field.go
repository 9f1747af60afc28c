package xproto

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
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

// object gives the schema of some fields. within lists the messages that enclose them.
func (r *reader) object(fields []*field, within []*message) map[string]any {
	properties := map[string]any{}
	object := map[string]any{"type": "object", "properties": properties}
	var required []any
	for _, f := range fields {
		if r.fieldCount++; r.fieldCount > maxFields {
			if r.fieldCount == maxFields+1 {
				r.errorf(f.name.at, "the model has more than %d fields", maxFields)
			}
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
	for _, file := range append([]*file{f.message.file}, r.files...) {
		if values := file.enums[unqualified(f.typeName.text)]; values != nil {
			return map[string]any{"type": "string", "enum": slices.Clone(values)}
		}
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

func (r *reader) limitString(f *field, property map[string]any) {
	if !f.mayBeBlank() && !f.inStatus() && (f.isRequired() || f.options["default"].text != "") {
		property["minLength"] = int64(1)
	}
	if option := f.options["max_length"]; option.isSet() {
		length, err := strconv.ParseInt(option.text, 10, 64)
		if err != nil || length < 1 {
			r.errorf(option.at, "max_length must be a whole number above 0, not %q", option.text)
		}
		property["maxLength"] = length
	}
	if option := f.options["pattern"]; option.isSet() {
		if _, err := regexp.Compile(option.text); err != nil {
			r.errorf(option.at, "pattern: %v", err)
		}
		property["pattern"] = option.text
	}
	switch option := f.options["content_type"]; option.text {
	case "", "stripped":
	case "date":
		property["format"] = "date-time"
	case "url":
		property["format"] = "uri"
	case "ip":
		property["anyOf"] = []any{map[string]any{"format": "ipv4"}, map[string]any{"format": "ipv6"}}
	default:
		r.warnf(option.at, "xproto-option", "the content_type %q is not carried over", option.text)
	}
}

func (r *reader) limitNumber(f *field, property map[string]any) {
	for name, keyword := range map[string]string{"min_value": "minimum", "max_value": "maximum"} {
		if option := f.options[name]; option.isSet() {
			property[keyword] = r.value(option, property, name)
		}
	}
	low, lowErr := strconv.ParseFloat(f.options["min_value"].text, 64)
	high, highErr := strconv.ParseFloat(f.options["max_value"].text, 64)
	if lowErr == nil && highErr == nil && low > high {
		r.errorf(f.options["min_value"].at, "min_value is above max_value")
	}
}

func (r *reader) addChoices(f *field, property map[string]any) {
	option := f.options["choices"]
	if !option.isSet() {
		return
	}
	choices, ok := parseChoices(option.text)
	if !ok {
		r.errorf(option.at, `choices must be pairs of value and label, as in "(('a', 'A'), ('b', 'B'))"`)
	}
	var values []any
	for _, choice := range choices {
		choice.at = option.at
		values = append(values, r.value(choice, property, "a choice"))
	}
	if values != nil {
		property["enum"] = values
	}
}

func (r *reader) addDefault(f *field, property map[string]any) {
	option := f.options["default"]
	if !option.isSet() {
		return
	}
	isCall := option.text == "now()" || option.kind == word && property["type"] != "boolean" && property["enum"] == nil
	if isCall || f.target != "" || property["type"] == "array" || property["type"] == "object" {
		r.warnf(option.at, "xproto-default", "the default %s of %s is computed by XOS and is not carried over", option.text, f.name.text)
		return
	}
	value := r.value(option, property, "the default")
	if value == nil {
		return
	}
	// The API server refuses a CRD whose default breaks the field's own limits.
	var schema spec.Schema
	encoded, err := json.Marshal(property)
	if err != nil || json.Unmarshal(encoded, &schema) != nil || validate.AgainstSchema(&schema, value, strfmt.Default) != nil {
		r.warnf(option.at, "xproto-default", "the default %q of %s breaks the field's own limits and is not carried over", option.text, f.name.text)
		return
	}
	property["default"] = value
}

// value reads a literal as the property's type, quoted or not. It is nil after an error.
func (r *reader) value(literal token, property map[string]any, what string) any {
	switch property["type"] {
	case "string":
		return literal.text
	case "boolean":
		if value, err := strconv.ParseBool(literal.text); err == nil {
			return value
		}
	case "integer":
		bits := 64
		if property["format"] == "int32" {
			bits = 32
		}
		if value, err := strconv.ParseInt(literal.text, 0, bits); err == nil {
			return value
		}
	case "number":
		if value, err := strconv.ParseFloat(literal.text, 64); err == nil && !math.IsInf(value, 0) && !math.IsNaN(value) {
			return value
		}
	}
	r.errorf(literal.at, "%s, %q, is not a valid %s", what, literal.text, cmp.Or(property["format"], property["type"]))
	return nil
}
