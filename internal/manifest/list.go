package manifest

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// eachObject visits value or, if it is an array or a List, what that holds.
func eachObject(value any, path []any, visit func(value any, path []any)) {
	if items, isArray := value.([]any); isArray && isObjectList(items) {
		for i, item := range items {
			eachObject(item, append(slices.Clip(path), i), visit)
		}
		return
	}
	content, _ := value.(map[string]any)
	itemKind, namedList := strings.CutSuffix(stringAt(content, "kind"), "List")
	if !namedList {
		visit(value, path)
		return
	}
	held, hasItems := content["items"]
	items, isArray := held.([]any)
	if !isArray && (held != nil || !hasItems && itemKind != "") || !hasOnlyListFields(content) {
		visit(value, path)
		return
	}
	for i, item := range items {
		// The server leaves the type out of the items of a typed list, such as a PodList.
		if entry, isMap := item.(map[string]any); isMap && itemKind != "" && !isTyped(entry) {
			entry["apiVersion"], entry["kind"] = content["apiVersion"], itemKind
		}
		eachObject(item, append(slices.Clip(path), "items", i), visit)
	}
}

var listFields = [...]string{"apiVersion", "kind", "metadata", "items"}

// hasOnlyListFields is false of a custom kind such as AllowList, and of a List
// with `items` misspelt. Opening either would lose what it holds.
func hasOnlyListFields(content map[string]any) bool {
	for key := range content {
		if !slices.Contains(listFields[:], key) {
			// Objects under `items` make it a list all the same, as one with a key for its anchors is.
			return isObjectList(content["items"])
		}
	}
	return true
}

func listFaults(o *Object) (faults []diag.Finding) {
	for _, key := range slices.Sorted(maps.Keys(o.Content)) {
		if !slices.Contains(listFields[:], key) {
			fault := o.Finding(diag.Error, key, "unknown-field", "a List has no such field")
			// It may be a Secret, on one line.
			fault.Excerpt, fault.Fix = "", "put the objects under `items`"
			faults = append(faults, fault)
		}
	}
	if faults == nil {
		fault := o.Finding(diag.Error, "items", "wrong-type", "expected a list of objects")
		fault.Excerpt = ""
		return []diag.Finding{fault}
	}
	return faults
}
