package deploy

import (
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/cluster"
)

// inSync proves, without asking the server, that applying would change nothing:
// we own exactly the desired fields, and each has the desired value. An edit
// by anyone else breaks one or the other. False means only "ask the server".
func inSync(desired, live map[string]any) bool { return inSyncWith(desired, live, ownedFields(live)) }

func inSyncWith(desired, live, owned map[string]any) bool {
	if owned == nil || desired["apiVersion"] != live["apiVersion"] {
		return false
	}
	// These identify the object, and are nobody's fields.
	want, metadata := withEntries(desired), withEntries(mapAt(desired, "metadata"))
	delete(want, "apiVersion")
	delete(want, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	if want["metadata"] = metadata; len(metadata) == 0 {
		delete(want, "metadata")
	}
	if matchMap(want, desired, live, owned) {
		return true
	}
	defaulted, ok := check.Default(desired)
	return ok && matchMap(want, defaulted, live, owned)
}

// ownedFields is our entry of managedFields in its FieldsV1 form.
func ownedFields(live map[string]any) map[string]any {
	for _, entry := range mapsAt(live, "metadata", "managedFields") {
		if entry["manager"] == cluster.FieldManager && entry["operation"] == "Apply" && entry["subresource"] == nil && entry["apiVersion"] == live["apiVersion"] {
			return mapAt(entry, "fieldsV1")
		}
	}
	return nil
}

// match compares one value. want is as written, and stored is as the server would keep it.
func match(want, stored, have, owned any) bool {
	children, _ := owned.(map[string]any)
	if len(children) == 0 {
		return reflect.DeepEqual(stored, have)
	}
	switch want := want.(type) {
	case map[string]any:
		stored, _ := stored.(map[string]any)
		have, _ := have.(map[string]any)
		return matchMap(want, stored, have, children)
	case []any:
		stored, _ := stored.([]any)
		have, _ := have.([]any)
		return matchList(want, stored, have, children)
	}
	return false
}

func matchMap(want, stored, have, owned map[string]any) bool {
	matched := 0
	for key, value := range want {
		child, isOwned := owned["f:"+key]
		if list, isList := value.([]any); !isOwned && isList && len(list) == 0 && reflect.DeepEqual(stored[key], have[key]) {
			continue // an empty keyed list has no items to own
		}
		if !isOwned || !match(value, stored[key], have[key], child) {
			return false
		}
		matched++
	}
	return matched == countMembers(owned)
}

func matchList(want, stored, have []any, owned map[string]any) bool {
	if len(want) != countMembers(owned) || len(stored) != len(want) {
		return false
	}
	places := make([]int, len(want))
	for member, child := range owned {
		if member == "." {
			continue
		}
		var key any
		if utiljson.Unmarshal([]byte(member[2:]), &key) != nil {
			return false
		}
		selects := func(element any) bool {
			if strings.HasPrefix(member, "k:") {
				return hasEntries(element, key)
			}
			return reflect.DeepEqual(element, key)
		}
		j := slices.IndexFunc(have, selects)
		i := slices.IndexFunc(stored, selects)
		if i < 0 || j < 0 || places[i] != 0 || !match(want[i], stored[i], have[j], child) {
			return false
		}
		places[i] = j + 1
	}
	return slices.IsSorted(places)
}

func countMembers(owned map[string]any) int {
	if _, self := owned["."]; self {
		return len(owned) - 1
	}
	return len(owned)
}

func hasEntries(element, entries any) bool {
	object, _ := element.(map[string]any)
	wanted, _ := entries.(map[string]any)
	for key, value := range wanted {
		if !reflect.DeepEqual(object[key], value) {
			return false
		}
	}
	return true
}
