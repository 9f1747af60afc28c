package deploy

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// removeFields takes the paths of gone out of content, except those that lead
// to something in kept. It returns the outermost paths that it removed.
func removeFields(content map[string]any, gone, kept *fieldpath.Set) []fieldpath.Path {
	needed := fieldpath.NewSet()
	for path := range kept.All() {
		for length := range path {
			needed.Insert(path[:length+1])
			if key := path[length].Key; key != nil {
				for _, part := range *key {
					needed.Insert(append(path[:length+1:length+1], fieldpath.PathElement{FieldName: &part.Name}))
				}
			}
		}
	}
	var removed []fieldpath.Path
	for path := range gone.Difference(needed).All() {
		if _, found := remove(content, path); found {
			removed = append(removed, path.Copy())
		}
	}
	return removed
}

func remove(from any, path fieldpath.Path) (result any, found bool) {
	step := path[0]
	switch from := from.(type) {
	case map[string]any:
		if step.FieldName == nil || from[*step.FieldName] == nil {
			return from, false
		}
		if found = true; len(path) == 1 {
			delete(from, *step.FieldName)
		} else {
			from[*step.FieldName], found = remove(from[*step.FieldName], path[1:])
		}
	case []any:
		i := slices.IndexFunc(from, func(element any) bool { return selects(step, element) })
		if i < 0 {
			return from, false
		}
		if len(path) == 1 {
			return slices.Delete(from, i, i+1), true
		}
		from[i], found = remove(from[i], path[1:])
	}
	return from, found
}

func selects(step fieldpath.PathElement, element any) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(element))
	}
	object, _ := element.(map[string]any)
	return step.Key != nil && !slices.ContainsFunc(*step.Key, func(part value.Field) bool {
		return !value.Equals(part.Value, value.NewValueInterface(object[part.Name]))
	})
}

// overlay estimates the outcome of an apply where the server cannot be asked:
// the live object without the fields that only we own, and with the desired ones.
func overlay(it *item) map[string]any {
	ours, others := fieldpath.NewSet(), fieldpath.NewSet()
	if it.takeover != nil {
		ours, others = it.takeover.ours, it.takeover.others
	} else {
		for _, entry := range it.live.GetManagedFields() {
			if isOurs(entry) {
				ours = fieldsOf(entry)
			} else {
				others = others.Union(fieldsOf(entry))
			}
		}
	}
	content := runtime.DeepCopyJSON(it.live.Object)
	removeFields(content, ours, others)
	merge(content, runtime.DeepCopyJSON(it.desired))
	return content
}

func merge(into, from map[string]any) {
	for key, value := range from {
		inner, isMap := value.(map[string]any)
		if existing, ok := into[key].(map[string]any); ok && isMap {
			merge(existing, inner)
		} else if value != nil {
			into[key] = value
		}
	}
}
