package deploy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/secret"
)

// ObjectChange is what a plan would do to one object. It holds no secret value.
type ObjectChange struct {
	Action     Action `json:"action"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	diag.Position
	Remarks []string      `json:"remarks,omitempty"`
	Fields  []FieldChange `json:"fields,omitempty"`
	// Tree draws the machines of a provisioning deployment.
	Tree string `json:"tree,omitempty"`
}

// FieldChange is one field that is added (no Old), removed (no New) or changed.
type FieldChange struct {
	Field string `json:"field"`
	Old   any    `json:"old,omitempty"`
	New   any    `json:"new,omitempty"`
}

// Changes lists what a plan made with Options.Preview would do.
func (p *Plan) Changes() []ObjectChange {
	changes, redact := []ObjectChange{}, remembering(p.redact)
	for _, it := range slices.Concat(p.items, p.dropped) {
		if it.action == "" || it.action == Unchanged || it.action == Skip {
			continue
		}
		change := ObjectChange{
			Action: it.action, APIVersion: it.entry.APIVersion, Kind: it.Kind, Namespace: it.Namespace, Name: it.Name,
			Position: it.position(), Remarks: it.remarks,
		}
		if it.source != nil {
			change.Fields, change.Tree = p.fieldChanges(it, redact), drawing(it)
			if it.action == Change && change.Fields == nil && change.Remarks == nil {
				continue
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func (p *Plan) fieldChanges(it *item, redact func(string) string) []FieldChange {
	d := differ{redact: redact, decrypted: it.source.Decrypted(), hideOld: it.entry.Decrypted || p.previous[it.identity()].Decrypted}
	before, after := map[string]any{"apiVersion": it.desired["apiVersion"], "kind": it.Kind}, it.predicted
	switch {
	case it.live == nil:
		after = it.desired
		before["metadata"] = map[string]any{"name": it.Name, "namespace": field[any](after, "metadata", "namespace")}
	case after == nil:
		before, after = it.live.Object, overlay(it)
		defaultedBefore, knownBefore := check.Default(before)
		if defaultedAfter, known := check.Default(after); known && knownBefore {
			before, after = defaultedBefore, defaultedAfter
		}
	default:
		before = it.live.Object
	}
	before, after = withoutLastApplied(before), withoutLastApplied(after)
	if it.live == nil {
		delete(field[map[string]any](after, "metadata", "annotations"), OwnerAnnotation)
	}
	d.compare("", side{before, secret.Mask(before)}, side{after, secret.Mask(after)})
	return d.changes
}

// side is a value, and the same value as it may be shown.
type side struct{ real, shown any }

func (s side) key(key string) side {
	real, _ := s.real.(map[string]any)
	shown, _ := s.shown.(map[string]any)
	return side{real[key], shown[key]}
}

func (s side) index(i int) side {
	if shown, _ := s.shown.([]any); i >= 0 && i < len(shown) {
		return side{s.real.([]any)[i], shown[i]}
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
	if reflect.DeepEqual(before.real, after.real) {
		return
	}
	oldMap, wasMap := before.shown.(map[string]any)
	newMap, isMap := after.shown.(map[string]any)
	oldList, wasList := before.shown.([]any)
	newList, isList := after.shown.([]any)
	switch {
	case (wasMap || before.real == nil) && (isMap || after.real == nil) && len(oldMap)+len(newMap) > 0:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(childPath(path, key), before.key(key), after.key(key))
		}
	case (wasList || before.real == nil) && (isList || after.real == nil) && d.compareLists(path, before, after, oldList, newList):
	default:
		change := FieldChange{path, mapScalars(before.shown, d.show), mapScalars(after.shown, d.show)}
		if d.hideOld && change.Old != nil {
			change.Old = secret.Hidden
		}
		d.changes = append(d.changes, change)
	}
}

// show blanks secret values that were also pasted into ordinary fields.
func (d *differ) show(_ string, value any) any {
	if text, ok := value.(string); ok {
		return d.redact(text)
	} else if slices.Contains(d.decrypted, fmt.Sprint(value)) {
		return secret.Hidden
	}
	return value
}

// compareLists pairs objects by name where they have one, and otherwise by place. Lists of scalars are shown whole.
func (d *differ) compareLists(path string, before, after side, oldList, newList []any) bool {
	oldNames, oldNamed := namesOf(oldList)
	newNames, newNamed := namesOf(newList)
	if oldNamed && newNamed && len(oldList)+len(newList) > 0 {
		inOld := func(name string) bool { return slices.Contains(oldNames, name) }
		inNew := func(name string) bool { return slices.Contains(newNames, name) }
		added := slices.DeleteFunc(slices.Clone(newNames), inOld)
		for _, name := range slices.Concat(oldNames, added) {
			d.compare(fmt.Sprintf("%s[%s]", path, name), before.index(slices.Index(oldNames, name)), after.index(slices.Index(newNames, name)))
		}
		oldOrder := slices.DeleteFunc(slices.Clone(oldNames), func(name string) bool { return !inNew(name) })
		newOrder := slices.DeleteFunc(slices.Clone(newNames), func(name string) bool { return !inOld(name) })
		if !slices.Equal(oldOrder, newOrder) {
			d.changes = append(d.changes, FieldChange{path + " (order)", oldOrder, newOrder})
		}
		return true
	}
	if both := slices.Concat(oldList, newList); len(both) == 0 || slices.ContainsFunc(both, func(element any) bool { _, ok := element.(map[string]any); return !ok }) {
		return false
	}
	for i := range max(len(oldList), len(newList)) {
		d.compare(fmt.Sprintf("%s[%d]", path, i), before.index(i), after.index(i))
	}
	return true
}

func namesOf(list []any) (names []string, distinct bool) {
	seen := map[string]bool{"": true}
	for _, element := range list {
		object, _ := element.(map[string]any)
		name := field[string](object, "name")
		if seen[name] {
			return nil, false
		}
		names, seen[name] = append(names, name), true
	}
	return names, true
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./[] ") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
