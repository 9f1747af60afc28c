package secret

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Mask returns content with its secret values hidden. It copies only the maps
// and lists on the way to them, and shares the rest with content.
func Mask(content map[string]any) map[string]any {
	return mask(content, places(content), 0).(map[string]any)
}

// mask hides places whose paths lead to value in depth steps.
func mask(value any, secrets []place, depth int) any {
	byStep := map[any][]place{}
	for _, p := range secrets {
		switch {
		case len(p.path) > depth:
			byStep[p.path[depth]] = append(byStep[p.path[depth]], p)
		case p.embedded:
			return maskEmbedded(p.value.(string))
		default:
			return Hidden
		}
	}
	if items, isList := value.([]any); isList {
		items = slices.Clone(items)
		for index, below := range byStep {
			items[index.(int)] = mask(items[index.(int)], below, depth+1)
		}
		return items
	}
	entries := maps.Clone(value.(map[string]any))
	for key, below := range byStep {
		entries[key.(string)] = mask(entries[key.(string)], below, depth+1)
	}
	return entries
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
