package gen

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// JSON spells a default or a member of an enum.
func JSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The value was read from JSON or YAML.
	return strings.TrimSuffix(out.String(), "\n")
}

// Number spells a bound, without an exponent or a needless fraction where an integer can hold it.
func Number(n float64) string {
	switch {
	case n == math.MaxInt64: // The greatest int64, rounded up on its way to a float.
		return strconv.FormatInt(math.MaxInt64, 10)
	case math.Abs(n) < math.MaxInt64:
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', 1, 64)
}

// Notation is how a language writes JSON-like values. Numbers, booleans and null are as in JSON.
type Notation struct {
	Quote func(text string) string
	// Entry spells a map's key with its value, which is already spelt.
	Entry func(key, value string) string
	// List and Map are formats that enclose the members.
	List, Map string
}

// Literal spells a value.
func (n Notation) Literal(value any) string {
	var members []string
	switch value := value.(type) {
	case string:
		return n.Quote(value)
	case []any:
		for _, item := range value {
			members = append(members, n.Literal(item))
		}
		return fmt.Sprintf(n.List, strings.Join(members, ", "))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members = append(members, n.Entry(key, n.Literal(value[key])))
		}
		return fmt.Sprintf(n.Map, strings.Join(members, ", "))
	}
	return JSON(value)
}
