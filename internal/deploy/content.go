package deploy

import (
	"maps"

	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/readiness"
)

func textAt(content map[string]any, path ...string) string {
	return document.Field[string](content, path...)
}

func mapAt(content map[string]any, path ...string) map[string]any {
	return document.Field[map[string]any](content, path...)
}

// mapsAt is the objects in the list at a path.
func mapsAt(content map[string]any, path ...string) []readiness.Fields {
	return readiness.Fields(content).List(path...)
}

func annotation(content map[string]any, key string) string {
	return textAt(content, "metadata", "annotations", key)
}

// withEntries is a copy that can be written to, even of a nil map.
func withEntries(original map[string]any) map[string]any {
	copied := make(map[string]any, len(original)+1)
	maps.Copy(copied, original)
	return copied
}

// substance is an object without what the server changes on its own.
func substance(content map[string]any) map[string]any {
	content, metadata := withEntries(content), withEntries(mapAt(content, "metadata"))
	content["metadata"] = metadata
	delete(content, "status")
	for _, key := range serverMetadata() {
		delete(metadata, key)
	}
	return content
}

// serverMetadata names the keys of metadata that the server writes.
func serverMetadata() []string {
	return []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}
}
