package terraform

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	kubejson "sigs.k8s.io/json"
)

// Decoded is the object that a configuration describes. Its paths are of keys and indexes into Value.
type Decoded struct {
	// Value is JSON-like. What is not known yet is left out, or nil in a list.
	Value    any
	Unknown  [][]any
	Problems []Problem
}

// Problem is a value that has no JSON form. Its message never quotes the value, which may be secret.
type Problem struct {
	Path    []any
	Message string
}

// Decode turns a value of type t into JSON-like content.
func Decode(t *Type, value cty.Value) Decoded {
	var d decoder
	d.Value, _ = d.decode(t, value)
	return d.Decoded
}

type decoder struct {
	Decoded
	path []any
}

func (d *decoder) fail(message string) (any, bool) {
	d.Problems = append(d.Problems, Problem{slices.Clone(d.path), message})
	return nil, false
}

func (d *decoder) at(step any, t *Type, value cty.Value) (content any, set bool) {
	d.path = append(d.path, step)
	content, set = d.decode(t, value)
	d.path = d.path[:len(d.path)-1]
	return content, set
}

// decode follows the value's own type where t is nil, as it is inside a Dynamic.
func (d *decoder) decode(t *Type, value cty.Value) (content any, set bool) {
	switch own := value.Type(); {
	case !value.IsKnown():
		d.Unknown = append(d.Unknown, slices.Clone(d.path))
		return nil, false
	case value.IsNull():
		// Null means unset, but in a free-form value it is data.
		return nil, t == nil
	case own == cty.Bool:
		return value.True(), true
	case own == cty.Number:
		return d.number(value.AsBigFloat())
	case own == cty.String:
		return d.text(t, value.AsString())
	case t == nil:
		return d.collection(nil, value), true
	case t.Form == Object:
		return d.object(t, value), true
	}
	return d.collection(t.Elem, value), true
}

func (d *decoder) number(number *big.Float) (any, bool) {
	if whole, accuracy := number.Int64(); accuracy == big.Exact && number.IsInt() {
		return whole, true
	}
	nearest, _ := number.Float64()
	if math.IsInf(nearest, 0) {
		return d.fail("the number is too large")
	}
	return nearest, true
}

func (d *decoder) text(t *Type, text string) (any, bool) {
	switch {
	case t == nil, t.Form == String:
		return text, true
	case t.Form == Dynamic, t.Form == JSONText:
		return d.json(text, "a string here must be JSON text: write jsonencode(VALUE), with no key repeated")
	case strings.HasPrefix(text, `"`):
		return d.json(text, "a string here that starts with a quote must be JSON text: write jsonencode(STRING)")
	}
	if number := numeral(t.Form, text); number != nil {
		return number, true
	}
	return text, true
}

// numeral returns the number that text stands for in an IntOrString or a
// Quantity, or nil. Only the spelling that Terraform gives a number counts, so "007" stays text.
func numeral(form Form, text string) any {
	if form == Quantity {
		digits := strings.TrimSuffix(strings.TrimPrefix(text, "number("), ")")
		if text != numericQuantity(digits) {
			return nil
		}
		if decimal, err := strconv.ParseFloat(digits, 64); err == nil && strings.Contains(digits, ".") {
			return decimal
		}
		text = digits
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(whole, 10) == text {
		return whole
	}
	return nil
}

func numericQuantity(digits string) string { return "number(" + digits + ")" }

func (d *decoder) json(text, help string) (any, bool) {
	var content any
	if repeats, err := kubejson.UnmarshalStrict([]byte(text), &content, kubejson.DisallowDuplicateFields); err != nil || len(repeats) > 0 {
		return d.fail(help)
	}
	return content, true
}

func (d *decoder) collection(elem *Type, value cty.Value) any {
	if own := value.Type(); own.IsMapType() || own.IsObjectType() {
		entries := make(map[string]any, value.LengthInt())
		for key, entry := range value.Elements() {
			if content, set := d.at(key.AsString(), elem, entry); set {
				entries[key.AsString()] = content
			}
		}
		return entries
	}
	items := make([]any, 0, value.LengthInt())
	for _, item := range value.Elements() {
		content, _ := d.at(len(items), elem, item)
		items = append(items, content)
	}
	return items
}

func (d *decoder) object(t *Type, value cty.Value) map[string]any {
	fields := map[string]any{}
	for _, a := range t.Attributes {
		member := value.GetAttr(a.Name)
		if a.Spread {
			d.spread(t, a, member, fields)
		} else if content, set := d.at(a.Field, a.Type, member); set {
			fields[a.Field] = content
		}
	}
	return fields
}

func (d *decoder) spread(t *Type, a *Attribute, value cty.Value, fields map[string]any) {
	content, set := d.decode(a.Type, value)
	extra, isObject := content.(map[string]any)
	if set && !isObject {
		d.fail(a.Name + " must be an object")
	}
	for field, entry := range extra {
		if own := t.attributeOf(field); own != a {
			d.fail(a.Name + " must not hold " + quote(field) + ": set the attribute " + own.Name)
		}
		fields[field] = entry
	}
}
