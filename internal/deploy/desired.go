package deploy

import (
	"encoding/base64"
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// desiredContent is the object as it is sent. It shares all but the parts it changes with the source.
func desiredContent(it *item, owner string) map[string]any {
	content := maps.Clone(it.source.Content)
	metadata := maps.Clone(mapAt(content, "metadata"))
	content["metadata"] = metadata
	// What `kubectl get` adds would tie the manifest to one past state of one cluster.
	for _, key := range append(serverMetadata(), "namespace") {
		delete(metadata, key)
	}
	if it.Namespace != "" {
		metadata["namespace"] = it.Namespace
	}
	if it.HasStatus {
		delete(content, "status")
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok || metadata["annotations"] == nil {
		annotations = withEntries(annotations)
		for _, key := range []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", OwnerAnnotation} {
			delete(annotations, key)
		}
		if owner != "" {
			annotations[OwnerAnnotation] = owner
		}
		if metadata["annotations"] = annotations; len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if it.groupKind() == secretKind {
		encodeStringData(content)
	}
	if it.stage() == workloads {
		spellOutServiceAccount(content)
	}
	if it.Kind == "ClusterRole" && content["aggregationRule"] != nil {
		delete(content, "rules") // a controller writes them
	}
	return content
}

// encodeStringData folds stringData into data. The server would too, but then
// nobody owns the keys, so that removed ones stay and edits go unseen.
func encodeStringData(content map[string]any) {
	plain, ok := content["stringData"].(map[string]any)
	data, isMap := content["data"].(map[string]any)
	if !ok || !isMap && content["data"] != nil {
		return
	}
	data = withEntries(data)
	for key, value := range plain {
		text, ok := value.(string)
		if !ok && value != nil {
			return // left for the check to refuse
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	content["data"] = data
	delete(content, "stringData")
}
