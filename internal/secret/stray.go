package secret

import (
	"slices"
	"strings"
)

// IsStray reports whether a Secret's key is really part of a value: a line of
// a certificate in an env file, NAME=value pasted as a key, or what follows a
// comma in a flow mapping. No server takes such a key.
func IsStray(key string, value any) bool {
	illegal := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
	}
	// An env file's line is split at its first "=", so base64's padding becomes the value, in base64 again.
	empty := value == nil || value == "" || value == "=" || value == "PQ=="
	return strings.Contains(key, "=") || empty && strings.ContainsFunc(key, illegal)
}

// StrayKeys lists the keys of content that IsStray holds for.
func StrayKeys(content map[string]any) (keys []string) {
	for _, p := range places(content) {
		if key, stray := p.strayKey(); stray {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (p place) strayKey() (string, bool) {
	key, isKey := p.path[len(p.path)-1].(string)
	return key, isKey && IsStray(key, p.value)
}
