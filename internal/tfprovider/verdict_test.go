package tfprovider

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/testkit"
)

// hide makes values unknown, each with the given chance, as decoding would leave them.
func hide(value any, path []any, chance func() bool, unknown *[][]any) (rest any, known bool) {
	if len(path) > 0 && path[0] != "apiVersion" && path[0] != "kind" && chance() {
		*unknown = append(*unknown, slices.Clone(path))
		return nil, false
	}
	switch value := value.(type) {
	case map[string]any:
		entries := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if entry, known := hide(value[key], append(path, key), chance, unknown); known {
				entries[key] = entry
			}
		}
		return entries, true
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i], _ = hide(item, append(path, i), chance, unknown)
		}
		return items, true
	}
	return value, true
}

func TestUnknownValuesCauseNoErrorInAValidObject(t *testing.T) {
	crds, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "corpus", "operators"), "*", "crds"))
	w, problems := load(t.Context(), crds)
	if problems != nil {
		t.Fatal(problems[0].Detail)
	}
	random, rounds, tried := rand.New(rand.NewPCG(1, 2)), 2, 0
	if testkit.Full() {
		rounds = 30
	}
	for _, record := range testkit.Verdicts(t) {
		if !record.Valid || record.Change != "none" {
			continue
		}
		objects, _ := manifest.Parse(record.Source, record.Object)
		for range rounds {
			d := &draft{workspace: w, entry: w.catalog.Find(objects[0])}
			content, _ := hide(objects[0].Content, nil, func() bool { return random.IntN(10) == 0 }, &d.unknown)
			if d.unknown == nil {
				continue
			}
			d.object, d.source = manifest.New(content.(map[string]any), diag.Position{}), d.entry.DataSource()
			d.config = cty.UnknownVal(wireType(d.source))
			tried++
			for _, problem := range d.check(t.Context()) {
				if problem.Severity == tfprotov6.DiagnosticSeverityError {
					t.Errorf("%s with %v unknown: %s", record.Source, d.unknown, problem.Detail)
				}
			}
		}
	}
	if t.Logf("%d objects", tried); tried < 500 {
		t.Error("too few were tried")
	}
}
