package secret

import (
	"regexp"
	"strings"
	"sync"
)

var (
	secretWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)kind\W+\w*secret|stringData|secretGenerator|literals|password["']?\s*:`)
	})
	dataKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)\bdata["']?\s*(:|$)|path\W+/data\b`) })
)

// Suspect reports whether text that could not be parsed may hold secret values.
func Suspect(text string) bool {
	// UTF-16 with no byte order mark has a zero between the letters.
	text = strings.ReplaceAll(text, "\x00", "")
	return secretWords().MatchString(text) || !strings.Contains(text, "ConfigMap") && dataKey().MatchString(text)
}
