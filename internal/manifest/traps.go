package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/document"
)

// trapFix spots a fault that comes from how YAML reads bare text.
func trapFix(at place, value any, message string, isSecret bool) string {
	if at.key != nil && at.key.Alias == nil && document.KeyName(at.key) != at.key.Value {
		return fmt.Sprintf("quote `%s`, which YAML reads as the key `%s`", at.key.Value, document.KeyName(at.key))
	}
	text := at.value.Value
	if at.value.Kind != yaml.ScalarNode {
		return ""
	}
	wantsString := strings.Contains(message, "string")
	switch value := value.(type) {
	case bool, int64, float64:
		number, _ := value.(int64)
		switch {
		case at.value.Style != 0:
		case wantsString && isSecret:
			return "quote the value"
		case wantsString && scalarText(value) != text:
			return fmt.Sprintf("quote `%s`, which YAML reads as %s", text, scalarText(value))
		case wantsString:
			return fmt.Sprintf("quote `%s`", text)
		case number > 0o777 && number <= 777 && strings.Contains(message, "0777") && !strings.ContainsAny(text, "89"):
			return fmt.Sprintf("write `0%s`, since a mode without the zero is read as decimal", text)
		}
	case string:
		_, notNumber := strconv.ParseInt(value, 10, 64)
		wantsNumber := notNumber == nil && mentions(message, "numeric", "integer", "int32", "int64", "number", "one letter")
		wantsBool := (value == "true" || value == "false") && strings.Contains(message, "bool")
		if (wantsNumber || wantsBool) && !isSecret && at.value.Style != 0 {
			return fmt.Sprintf("remove the quotes around `%s`", text)
		}
	}
	return ""
}

func mentions(message string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
}
