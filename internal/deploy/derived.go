package deploy

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// derivedLeftovers are fields that the server filled in from one that the
// manifest now changes. Nobody owns them, so a plain apply leaves them, and they undo or refuse the change.
func derivedLeftovers(it *item) *fieldpath.Set {
	set := fieldpath.NewSet()
	if it.stage() != workloads {
		return set
	}
	for _, strategy := range []string{"strategy", "updateStrategy"} {
		wanted := mapAt(it.desired, "spec", strategy)
		stale := mapAt(it.live.Object, "spec", strategy, "rollingUpdate")
		if (wanted["type"] == "Recreate" || wanted["type"] == "OnDelete" && it.Kind == "StatefulSet") && wanted["rollingUpdate"] == nil && stale != nil {
			set.Insert(fieldpath.MakePathOrDie("spec", strategy, "rollingUpdate"))
			for key := range stale {
				set.Insert(fieldpath.MakePathOrDie("spec", strategy, "rollingUpdate", key))
			}
		}
	}
	// serviceAccount is an old name for serviceAccountName, and each brings the other back.
	for _, podSpec := range podSpecPaths() {
		wanted := mapAt(it.desired, podSpec...)
		if wanted == nil || wanted["serviceAccountName"] != nil || wanted["serviceAccount"] != nil || mapAt(it.live.Object, podSpec...)["serviceAccount"] == nil {
			continue
		}
		var path []any
		for _, step := range podSpec {
			path = append(path, step)
		}
		if !setByController(it.live, fieldpath.MakePathOrDie(append(path, "serviceAccountName")...)) {
			set.Insert(fieldpath.MakePathOrDie(append(path, "serviceAccount")...))
			set.Insert(fieldpath.MakePathOrDie(append(path, "serviceAccountName")...))
		}
	}
	return set
}

func podSpecPaths() [][]string {
	return [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}
}

// spellOutServiceAccount adds serviceAccountName to a workload that has only
// its old alias. Otherwise the live name wins, and a change is silently lost.
func spellOutServiceAccount(content map[string]any) {
	for _, path := range podSpecPaths() {
		if spec := mapAt(content, path...); spec["serviceAccount"] != nil && spec["serviceAccountName"] == nil {
			content["spec"] = runtime.DeepCopyJSONValue(content["spec"])
			mapAt(content, path...)["serviceAccountName"] = spec["serviceAccount"]
		}
	}
}

// setByController reports whether a field came from neither us nor kubectl. One with no manager came from a webhook.
func setByController(live *unstructured.Unstructured, path fieldpath.Path) bool {
	for _, entry := range live.GetManagedFields() {
		if (isOurs(entry) || byHand(entry.Manager)) && fieldsOf(entry).Has(path) {
			return false
		}
	}
	return true
}
