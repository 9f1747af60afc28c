package manifest

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"davit.dev/davit/internal/config"
)

// setting is one key of a kustomization or, where that holds a list, one item.
type setting struct {
	layer *kustomization
	path  []any
	value any
}

// buildOrder is the order in which kustomize acts on its keys. Any other key comes first.
const buildOrder = `resources bases configurations crds configmapgenerator secretgenerator generators components
	patchesstrategicmerge patches namespace nameprefix namesuffix labels commonlabels commonannotations
	patchesjson6902 replicas images replacements transformers validators vars`

// failingSetting finds the setting with which a build first fails with this cause.
// Kustomize's errors have no places, so it builds again with the later settings left out.
func (b *builder) failingSetting(ctx context.Context, cause string) (setting, bool) {
	// Each build would fetch them again.
	if slices.ContainsFunc(b.sources.settings, func(k *kustomization) bool { return k.remotes != nil }) {
		return setting{}, false
	}
	b.quiet = true
	all := b.sources.root.appendSettings(nil, map[*kustomization]bool{})
	first := sort.Search(len(all), func(last int) bool {
		if ctx.Err() != nil {
			return false
		}
		b.keepOnly(all[:last+1])
		_, err := b.run(b.sources.root.real)
		return err != nil && kustomizeCause(err) == cause
	})
	if first == len(all) {
		return setting{}, false
	}
	return all[first], true
}

// silenceKustomize drops the notices that kustomize writes straight to standard error, until restore is called.
func silenceKustomize() (restore func()) {
	stderr, logged := os.Stderr, log.Writer()
	// Writing to a nil file fails, which kustomize ignores.
	os.Stderr = nil
	log.SetOutput(io.Discard)
	return func() {
		os.Stderr = stderr
		log.SetOutput(logged)
	}
}

// appendSettings lists k's settings in the order of a build, with those of each layer after the item that names it.
func (k *kustomization) appendSettings(all []setting, seen map[*kustomization]bool) []setting {
	if seen[k] {
		return all
	}
	seen[k] = true
	order, keys := strings.Fields(buildOrder), slices.Sorted(maps.Keys(k.content))
	slices.SortStableFunc(keys, func(a, b string) int {
		return slices.Index(order, strings.ToLower(a)) - slices.Index(order, strings.ToLower(b))
	})
	for _, key := range keys {
		items, isList := k.content[key].([]any)
		if !isList {
			all = append(all, setting{k, []any{key}, k.content[key]})
		}
		for i, item := range items {
			all = append(all, setting{k, []any{key, i}, item})
			name, _ := item.(string)
			for _, child := range k.children {
				if child.real == config.RealPath(filepath.Join(k.real, name)) {
					all = child.appendSettings(all, seen)
				}
			}
		}
	}
	return all
}

// keepOnly gives kustomize each layer with no more than these settings.
func (b *builder) keepOnly(settings []setting) {
	contents := map[*kustomization]map[string]any{}
	for _, k := range b.sources.settings {
		// Kustomize refuses a kustomization with no setting at all, and a Component that does not say so.
		contents[k] = map[string]any{"buildMetadata": []any{}}
		if k.component {
			contents[k]["kind"] = "Component"
		}
	}
	for _, s := range settings {
		content, key := contents[s.layer], s.path[0].(string)
		if isItem := len(s.path) > 1; isItem {
			content[key] = append(listAt(content, key), s.value)
		} else {
			content[key] = s.value
		}
	}
	for k, content := range contents {
		// JSON-like values always have a JSON form.
		text, _ := json.Marshal(content)
		b.texts[k.realFile()] = string(text)
	}
}
