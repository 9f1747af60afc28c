package xproto

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"strconv"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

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

func (r *reader) addDefault(f *field, property map[string]any) {
	option := f.options["default"]
	if !option.isSet() {
		return
	}
	computed := option.text == "now()" || option.kind == word && property["type"] != "boolean" && property["enum"] == nil
	if computed || f.target != "" || property["type"] == "array" || property["type"] == "object" {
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
