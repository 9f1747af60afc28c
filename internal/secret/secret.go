// Package secret knows where objects keep secret values, and hides them.
package secret

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/document"
)

// Hidden stands in for a secret value.
const Hidden = "***"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Path leads to a value by map keys (string) and list indexes (int).
type Path []any

// place is a value that is secret or, if embedded, the text of objects that hold secrets.
type place struct {
	path     Path
	value    any
	embedded bool
}

// Paths lists where content holds secret values. Everything below a path is secret.
func Paths(content map[string]any) []Path {
	var paths []Path
	for _, p := range places(content) {
		paths = append(paths, p.path)
	}
	return paths
}

func places(content map[string]any) []place {
	var found []place
	add := func(value any, path ...any) {
		if value != nil {
			found = append(found, place{path: slices.Clone(path), value: value})
		}
	}
	addEntries := func(value any, path ...any) {
		entries, isMap := value.(map[string]any)
		if !isMap {
			add(value, path...)
		}
		for key, entry := range entries {
			if entry != nil || IsStray(key, nil) {
				found = append(found, place{path: append(slices.Clone(path), key), value: entry})
			}
		}
	}
	addEmbedded := func(value any, path ...any) {
		if text, ok := value.(string); ok && holdsSecrets(text) {
			found = append(found, place{path, text, true})
		}
	}

	kind, _ := content["kind"].(string)
	apiVersion, _ := content["apiVersion"].(string)
	spec, _ := content["spec"].(map[string]any)
	switch {
	case strings.EqualFold(kind, "Secret") || kind == "" && (content["stringData"] != nil || content["data"] != nil):
		// A misspelt or misplaced `data` is as secret as the real one.
		for key, value := range content {
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "sops"}, key) {
				addEntries(value, key)
			}
		}
		metadata, _ := content["metadata"].(map[string]any)
		addEntries(metadata["data"], "metadata", "data")
		addEntries(metadata["stringData"], "metadata", "stringData")
	case content["stringData"] != nil, apiVersion == "v1" && content["data"] != nil && !strings.EqualFold(kind, "ConfigMap"):
		// A Secret whose kind is misspelt.
		addEntries(content["stringData"], "stringData")
		addEntries(content["data"], "data")
	case kind == "KubernetesSecret":
		addEntries(spec["data"], "spec", "data")
	case kind == "KubernetesResourceInstance":
		addEmbedded(spec["resource_definition"], "spec", "resource_definition")
	case strings.HasPrefix(apiVersion, "provision.davit.dev/"):
		eachPassword(content["spec"], Path{"spec"}, add)
	case strings.HasSuffix(kind, "List"):
		items, _ := content["items"].([]any)
		for i, item := range items {
			item, _ := item.(map[string]any)
			for _, p := range places(item) {
				p.path = append(Path{"items", i}, p.path...)
				found = append(found, p)
			}
		}
	case kind == "SecretGenerator":
		add(content["literals"], "literals")
	}
	generators, _ := content["secretGenerator"].([]any)
	for i, generator := range generators {
		generator, _ := generator.(map[string]any)
		add(generator["literals"], "secretGenerator", i, "literals")
	}
	metadata, _ := content["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for _, key := range []string{lastApplied, "kapp.k14s.io/original"} {
		addEmbedded(annotations[key], "metadata", "annotations", key)
	}
	return found
}

func eachPassword(value any, path Path, add func(any, ...any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if key == "password" {
				add(entry, append(path, key)...)
			} else {
				eachPassword(entry, append(path, key), add)
			}
		}
	case []any:
		for i, item := range value {
			eachPassword(item, append(path, i), add)
		}
	}
}

// embeddedObjects reads the objects in a string field, and reports whether all of it was read.
func embeddedObjects(text string) (objects []map[string]any, whole bool) {
	whole = true
	for doc := range document.Split(document.Text([]byte(text))) {
		value, problems := doc.Value()
		object, isMap := value.(map[string]any)
		if isMap {
			objects = append(objects, object)
		}
		whole = whole && problems == nil && (isMap || value == nil)
	}
	return objects, whole
}

func holdsSecrets(text string) bool {
	if !Suspect(text) {
		return false
	}
	objects, whole := embeddedObjects(text)
	return !whole || slices.ContainsFunc(objects, func(o map[string]any) bool { return len(places(o)) > 0 })
}

// Mask returns content with its secret values hidden. It copies only the maps
// and lists on the way to them, and shares the rest with content.
func Mask(content map[string]any) map[string]any {
	masked := maps.Clone(content)
	for _, p := range places(content) {
		replacement := Hidden
		if p.embedded {
			replacement = maskEmbedded(p.value.(string))
		}
		masked = replace(masked, p.path, replacement).(map[string]any)
	}
	return masked
}

func maskEmbedded(text string) string {
	objects, whole := embeddedObjects(text)
	if !whole {
		return Hidden
	}
	parts := make([]string, len(objects))
	for i, object := range objects {
		// What was read from YAML can be written as YAML.
		part, _ := yaml.Marshal(Mask(object))
		parts[i] = string(part)
	}
	return strings.Join(parts, "---\n")
}

func replace(value any, path Path, replacement string) any {
	if len(path) == 0 {
		return replacement
	}
	if index, ok := path[0].(int); ok {
		list := slices.Clone(value.([]any))
		list[index] = replace(list[index], path[1:], replacement)
		return list
	}
	entries, key := maps.Clone(value.(map[string]any)), path[0].(string)
	entries[key] = replace(entries[key], path[1:], replacement)
	return entries
}
