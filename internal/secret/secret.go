// Package secret knows where objects keep secret values, and hides them.
package secret

import (
	"slices"
	"strings"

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
	var found placeList
	found.addKind(content)
	for key, value := range content {
		// A kustomization's generators, however their keys are spelt.
		if generators, isList := value.([]any); isList && strings.HasPrefix(strings.ToLower(key), "secretgen") {
			for i, generator := range generators {
				found.addLiterals(generator, key, i)
			}
		}
	}
	metadata, _ := content["metadata"].(map[string]any)
	for section, entries := range metadata {
		// These belong in the annotations, whose key may be misspelt.
		entries, _ := entries.(map[string]any)
		for _, key := range []string{lastApplied, "kapp.k14s.io/original"} {
			found.addEmbedded(entries[key], "metadata", section, key)
		}
	}
	return found
}

type placeList []place

// addKind adds the places that an object has by its kind.
func (l *placeList) addKind(content map[string]any) {
	kind, _ := content["kind"].(string)
	apiVersion, _ := content["apiVersion"].(string)
	spec, _ := content["spec"].(map[string]any)
	switch {
	case strings.EqualFold(kind, "Secret") || kind == "" && (content["stringData"] != nil || content["data"] != nil):
		// A misspelt or misplaced `data` is as secret as the real one.
		for key, value := range content {
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "sops"}, key) {
				l.addEntries(value, key)
			}
		}
		metadata, _ := content["metadata"].(map[string]any)
		l.addEntries(metadata["data"], "metadata", "data")
		l.addEntries(metadata["stringData"], "metadata", "stringData")
	case content["stringData"] != nil, apiVersion == "v1" && content["data"] != nil && !strings.EqualFold(kind, "ConfigMap"):
		// A Secret whose kind is misspelt.
		l.addEntries(content["stringData"], "stringData")
		l.addEntries(content["data"], "data")
	case kind == "KubernetesSecret":
		l.addEntries(spec["data"], "spec", "data")
	case kind == "KubernetesResourceInstance":
		l.addEmbedded(spec["resource_definition"], "spec", "resource_definition")
	case strings.HasPrefix(apiVersion, "provision.davit.dev/"):
		l.addPasswords(content["spec"], "spec")
	case strings.HasSuffix(kind, "List"):
		items, _ := content["items"].([]any)
		for i, item := range items {
			item, _ := item.(map[string]any)
			for _, p := range places(item) {
				p.path = append(Path{"items", i}, p.path...)
				*l = append(*l, p)
			}
		}
	case kind == "SecretGenerator":
		l.addLiterals(content)
	}
}

func (l *placeList) add(value any, path ...any) {
	if value != nil {
		*l = append(*l, place{path: slices.Clone(path), value: value})
	}
}

// addEntries adds a map's values one by one, so that its keys can still be shown.
func (l *placeList) addEntries(value any, path ...any) {
	entries, isMap := value.(map[string]any)
	if !isMap {
		l.add(value, path...)
	}
	for key, entry := range entries {
		if entry != nil || IsStray(key, nil) {
			*l = append(*l, place{path: append(slices.Clone(path), key), value: entry})
		}
	}
}

func (l *placeList) addEmbedded(value any, path ...any) {
	if text, ok := value.(string); ok && holdsSecrets(text) {
		*l = append(*l, place{slices.Clone(path), text, true})
	}
}

func (l *placeList) addLiterals(generator any, path ...any) {
	settings, _ := generator.(map[string]any)
	for key, value := range settings {
		if strings.HasPrefix(strings.ToLower(key), "lit") {
			l.add(value, append(path, key)...)
		}
	}
}

func (l *placeList) addPasswords(value any, path ...any) {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if key == "password" {
				l.add(entry, append(path, key)...)
			} else {
				l.addPasswords(entry, append(path, key)...)
			}
		}
	case []any:
		for i, item := range value {
			l.addPasswords(item, append(path, i)...)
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
