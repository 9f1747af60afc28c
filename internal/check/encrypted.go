package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/internal/check/shape"
)

var ciphertext = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ENC\[.*,type:(\w+)\]\s*$`) })

// withoutCiphertext puts a stand-in of the right type for each value that SOPS
// has encrypted, and returns their places, about which nothing can be said.
func withoutCiphertext(content map[string]any) (map[string]any, []shape.Problem) {
	content = runtime.DeepCopyJSON(content)
	delete(content, "sops")
	var hidden []shape.Problem
	var replace func(value any, path shape.Path) any
	replace = func(value any, path shape.Path) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				value[key] = replace(item, path.Child(key))
			}
		case []any:
			// SOPS writes an encrypted comment in a list as an item.
			value = slices.DeleteFunc(value, func(item any) bool { return encryptedType(item) == "comment" })
			for i, item := range value {
				value[i] = replace(item, append(slices.Clip(path), shape.Step{Index: i}))
			}
			return value
		case string:
			if kind := encryptedType(value); kind != "" {
				hidden = append(hidden, shape.Problem{Path: path, Lost: true})
				return standIn(kind, len(hidden))
			}
		}
		return value
	}
	replace(content, nil)
	return content, hidden
}

func encryptedType(value any) string {
	if text, _ := value.(string); strings.HasPrefix(text, "ENC[") {
		if match := ciphertext().FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

// standIn values differ, since they may be the keys of a list. Strings are valid base64.
func standIn(kind string, serial int) any {
	switch kind {
	case "int", "float":
		return int64(serial)
	case "bool":
		return false
	}
	return fmt.Sprintf("x%07d", serial)
}

func withoutHidden(problems, hidden []shape.Problem) []shape.Problem {
	if len(problems) == 0 || len(hidden) == 0 {
		return problems
	}
	places := map[string]bool{}
	for _, place := range hidden {
		places[place.Path.Exact()] = true
	}
	return slices.DeleteFunc(problems, func(p shape.Problem) bool { return places[p.Path.Exact()] })
}
