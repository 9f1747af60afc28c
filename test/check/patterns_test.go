package check

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestLimitsOnPatterns(t *testing.T) {
	const files = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tags.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Tag, plural: tags}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {pattern: {type: string, pattern: %q}}}}}
---
{apiVersion: example.com/v1, kind: Tag, metadata: {name: a}, pattern: a}
`
	for pattern, want := range map[string][]string{
		`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,1000}$`:         {"2 valid"},
		strings.Repeat(`\pL`, 100_000):                 {"1 invalid, 1 unchecked", "limit of 32 KiB"},
		"(?:" + strings.Repeat("ab", 1500) + "){1000}": {"1 invalid, 1 unchecked", "limit of 128 MiB"},
	} {
		path := testkit.Write(t, filepath.Join(t.TempDir(), "tag.yaml"), fmt.Sprintf(files, pattern))
		output := testkit.Run(t, "check", path).Output()
		for _, text := range want {
			if !strings.Contains(output, text) {
				t.Errorf("for %.40s, want %s in %.1000s", pattern, text, output)
			}
		}
	}
}
