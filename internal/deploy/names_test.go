package deploy

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/manifest"
)

func TestGeneratedNamesNeverRepeat(t *testing.T) {
	const count = 5000
	objects, _ := manifest.Parse("jobs.yaml", []byte(strings.Repeat("---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: load-}}\n", count)))
	names := map[string]bool{}
	for _, object := range GenerateNames(objects, "default/app") {
		names[object.Name()] = true
	}
	if len(names) != count {
		t.Errorf("%d objects got %d names", count, len(names))
	}
}
