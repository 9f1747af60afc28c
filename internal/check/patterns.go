package check

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
)

// The API server takes any number of patterns that Go compiles, and a few
// kilobytes of them can need gigabytes. Real ones are at most about 1 KiB long.
const (
	maxPatternBytes  = 32 << 10
	maxCompiledBytes = 128 << 20
)

// limitPatterns refuses a CRD whose patterns are past those limits.
func limitPatterns(crd map[string]any) error {
	patterns, total := map[string]bool{}, 0
	collectPatterns(crd["spec"], patterns)
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if len(pattern) > maxPatternBytes {
			return fmt.Errorf("the pattern that starts with %.40q is longer than davit's limit of %d KiB", pattern, maxPatternBytes>>10)
		}
		// One that does not parse is Kubernetes' to report.
		if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			total += compiledBytes(parsed)
		}
		if total > maxCompiledBytes {
			return fmt.Errorf("the patterns would compile to more than davit's limit of %d MiB, which is passed at the one that starts with %.40q",
				maxCompiledBytes>>20, pattern)
		}
	}
	return nil
}

func collectPatterns(value any, patterns map[string]bool) {
	switch value := value.(type) {
	case map[string]any:
		if pattern, isText := value["pattern"].(string); isText {
			patterns[pattern] = true
		}
		for _, entry := range value {
			collectPatterns(entry, patterns)
		}
	case []any:
		for _, item := range value {
			collectPatterns(item, patterns)
		}
	}
}

// compiledBytes estimates the memory that compiling takes, which writes every repeat out.
func compiledBytes(re *syntax.Regexp) int {
	const instructionBytes, runeBytes = 160, 4
	size := instructionBytes + runeBytes*len(re.Rune)
	if re.Op == syntax.OpLiteral {
		size = instructionBytes * len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += compiledBytes(sub)
	}
	return size * max(re.Min, re.Max, 1)
}
