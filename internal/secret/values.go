package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Values lists the secret values of content, as written and, where they are base64, decoded.
func Values(content map[string]any) []string {
	var values []string
	for _, p := range places(content) {
		if key, stray := p.strayKey(); stray {
			values = append(values, key)
		}
		if !p.embedded {
			values = appendScalars(values, p.value)
			continue
		}
		objects, whole := embeddedObjects(p.value.(string))
		for _, object := range objects {
			values = append(values, Values(object)...)
		}
		if !whole {
			values = append(values, p.value.(string))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func appendScalars(values []string, value any) []string {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, entry := range value {
			values = appendScalars(values, entry)
		}
	case []any:
		for _, item := range value {
			values = appendScalars(values, item)
		}
	case string:
		values = append(values, value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			return appendJSONValues(append(values, string(decoded)), decoded)
		}
		return appendJSONValues(values, []byte(value))
	default:
		values = append(values, fmt.Sprint(value))
	}
	return values
}

// appendJSONValues looks inside a value that is a JSON dictionary. A registry's
// credentials and a KubernetesSecret's data are; so is many a settings file,
// whose numbers and everyday words must not be blanked from all other text.
func appendJSONValues(values []string, text []byte) []string {
	var entries map[string]any
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) || json.Unmarshal(text, &entries) != nil {
		return values
	}
	return appendCredentials(values, entries, true)
}

func appendCredentials(values []string, entries map[string]any, top bool) []string {
	for key, entry := range entries {
		switch entry := entry.(type) {
		case map[string]any:
			values = appendCredentials(values, entry, false)
		case []any:
			for _, item := range entry {
				values = appendCredentials(values, map[string]any{key: item}, false)
			}
		case string:
			named := func(word string) bool { return strings.Contains(strings.ToLower(key), word) }
			if top || slices.ContainsFunc([]string{"pass", "token", "auth", "secret", "key"}, named) {
				values = appendScalars(values, entry)
			}
		}
	}
	return values
}
