package gen

import (
	"encoding/binary"
	"encoding/json"

	"davit.dev/davit/internal/schema"
)

// identities numbers object types so that only those alike in everything get the same number.
type identities struct {
	numbers map[string]int
	known   map[described]int
}

type described struct {
	*schema.Type
	withText bool
}

// ofObject leaves out what belongs to the field that holds the object: its
// description, default and nullability. Without withText, the descriptions
// inside are left out too; copies of a Kubernetes type differ in little else.
func (ids *identities) ofObject(t *schema.Type, withText bool) int {
	if ids.numbers == nil {
		ids.numbers, ids.known = map[string]int{}, map[described]int{}
	}
	if number, done := ids.known[described{t, withText}]; done {
		return number
	}
	key := appendText(nil, t.ID)
	if t.ID == "" {
		key = appendLimits(key, t)
		for _, field := range t.Fields {
			key = appendText(key, field.Name)
			if withText {
				key = appendText(key, field.Description)
			}
			key = ids.appendUse(key, field.Type, withText)
		}
	}
	number, seen := ids.numbers[string(key)]
	if !seen {
		number = len(ids.numbers)
		ids.numbers[string(key)] = number
	}
	ids.known[described{t, withText}] = number
	return number
}

func (ids *identities) appendUse(key []byte, t *schema.Type, withText bool) []byte {
	key = append(key, byte(t.Shape), bit(t.Nullable), bit(t.Default != nil))
	if t.Default != nil {
		key = appendText(key, JSON(t.Default))
	}
	if t.Shape == schema.Object {
		return binary.AppendUvarint(key, uint64(ids.ofObject(t, withText)))
	}
	if key = appendLimits(key, t); t.Shape == schema.Array || t.Shape == schema.Map {
		key = ids.appendUse(key, t.Elem, withText)
	}
	return key
}

func appendLimits(key []byte, t *schema.Type) []byte {
	key = append(key, bit(t.Open), bit(t.Lenient), bit(t.Embedded), byte(len(t.Required)), byte(len(t.ListKeys)))
	for _, texts := range [][]string{{t.Title, t.Format, t.Pattern, t.ListType}, t.Required, t.ListKeys} {
		for _, text := range texts {
			key = appendText(key, text)
		}
	}
	var none schema.Range
	if t.Enum == nil && t.Minimum == nil && t.Maximum == nil && t.MultipleOf == nil && t.Rules == nil &&
		t.Length == none && t.Items == none && t.Properties == none && !t.HasLogic() {
		return append(key, 0)
	}
	rare, _ := json.Marshal([]any{
		t.Enum, t.Minimum, t.Maximum, t.MultipleOf, t.ExclusiveMinimum, t.ExclusiveMaximum, t.Rules,
		t.Length, t.Items, t.Properties, t.AllOf, t.AnyOf, t.OneOf, t.Not,
	})
	return appendText(key, string(rare))
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
