package deploy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"davit.dev/davit/internal/secret"
)

// side is a value, and the same value as it may be shown.
type side struct{ actual, shown any }

func (s side) key(key string) side {
	actual, _ := s.actual.(map[string]any)
	shown, _ := s.shown.(map[string]any)
	return side{actual[key], shown[key]}
}

func (s side) index(i int) side {
	if shown, _ := s.shown.([]any); i < len(shown) {
		return side{s.actual.([]any)[i], shown[i]}
	}
	return side{}
}

type differ struct {
	redact func(string) string
	// decrypted are the new values that came encrypted. The old ones that did are not known, so hideOld hides them all.
	decrypted []string
	hideOld   bool
	changes   []FieldChange
}

func (d *differ) compare(path string, before, after side) {
	if reflect.DeepEqual(before.actual, after.actual) {
		return
	}
	oldMap, wasMap := before.shown.(map[string]any)
	newMap, isMap := after.shown.(map[string]any)
	oldList, wasList := before.shown.([]any)
	newList, isList := after.shown.([]any)
	switch {
	case (wasMap || before.actual == nil) && (isMap || after.actual == nil) && len(oldMap)+len(newMap) > 0:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(childPath(path, key), before.key(key), after.key(key))
		}
	case (wasList || before.actual == nil) && (isList || after.actual == nil) && d.compareLists(path, before, after, oldList, newList):
	default:
		change := FieldChange{path, mapScalars(before.shown, d.show), mapScalars(after.shown, d.show)}
		if d.hideOld && change.Old != nil {
			change.Old = secret.Hidden
		}
		d.changes = append(d.changes, change)
	}
}

// show blanks secret values that were also pasted into ordinary fields.
func (d *differ) show(value any) any {
	if text, ok := value.(string); ok {
		return d.redact(text)
	} else if slices.Contains(d.decrypted, fmt.Sprint(value)) {
		return secret.Hidden
	}
	return value
}

// compareLists pairs objects by name where they have one, and otherwise by place. Lists of scalars are shown whole.
func (d *differ) compareLists(path string, before, after side, oldList, newList []any) bool {
	isScalar := func(element any) bool { _, isMap := element.(map[string]any); return !isMap }
	if both := slices.Concat(oldList, newList); len(both) == 0 || slices.ContainsFunc(both, isScalar) {
		return false
	}
	oldNames, oldByName := before.named()
	newNames, newByName := after.named()
	if len(oldByName) < len(oldList) || len(newByName) < len(newList) {
		for i := range max(len(oldList), len(newList)) {
			d.compare(fmt.Sprintf("%s[%d]", path, i), before.index(i), after.index(i))
		}
		return true
	}
	added := func(name string) bool { return oldByName[name].actual == nil }
	removed := func(name string) bool { return newByName[name].actual == nil }
	for i, name := range slices.Concat(oldNames, newNames) {
		if i < len(oldNames) || added(name) {
			d.compare(fmt.Sprintf("%s[%s]", path, name), oldByName[name], newByName[name])
		}
	}
	if oldOrder, newOrder := slices.DeleteFunc(oldNames, removed), slices.DeleteFunc(newNames, added); !slices.Equal(oldOrder, newOrder) {
		d.changes = append(d.changes, FieldChange{path + " (order)", oldOrder, newOrder})
	}
	return true
}

// named returns the names in a list of objects, and the objects that have one.
func (s side) named() (names []string, byName map[string]side) {
	list, _ := s.shown.([]any)
	byName = make(map[string]side, len(list))
	for i := range list {
		if name, _ := s.index(i).key("name").shown.(string); name != "" {
			names, byName[name] = append(names, name), s.index(i)
		}
	}
	return names, byName
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./[] ") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

// mapScalars copies a JSON value, passing each scalar through change.
func mapScalars(value any, change func(any) any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		copied := make([]any, len(value))
		for i, element := range value {
			copied[i] = mapScalars(element, change)
		}
		return copied
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, element := range value {
			copied[key] = mapScalars(element, change)
		}
		return copied
	}
	return change(value)
}
