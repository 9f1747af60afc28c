package deploy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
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
	changes := []ObjectChange{}
	for _, it := range slices.Concat(p.items, p.dropped) {
		if it.action == "" || it.action == Unchanged || it.action == Skip {
			continue
		}
		change := ObjectChange{
			Action: it.action, APIVersion: it.entry.APIVersion, Kind: it.Kind, Namespace: it.Namespace, Name: it.Name,
			Position: it.position(), Remarks: it.remarks,
		}
		if it.source != nil {
			change.Fields, change.Tree = p.fieldChanges(it), drawing(it)
			if it.action == Change && change.Fields == nil && change.Remarks == nil {
				continue
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func (p *Plan) fieldChanges(it *item) []FieldChange {
	d := differ{redact: p.redact, decrypted: it.source.Decrypted(), hideOld: it.entry.Decrypted || p.previous[it.identity()].Decrypted}
	before, after := map[string]any{"apiVersion": it.desired["apiVersion"], "kind": it.Kind}, it.predicted
	switch {
	case it.live == nil:
		after = it.desired
		before["metadata"] = map[string]any{"name": it.Name, "namespace": document.Field[any](after, "metadata", "namespace")}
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
		delete(mapAt(after, "metadata", "annotations"), OwnerAnnotation)
	}
	d.compare("", side{before, secret.Mask(before)}, side{after, secret.Mask(after)})
	return d.changes
}

// withoutLastApplied drops kubectl's copy of the object, which says everything twice.
func withoutLastApplied(content map[string]any) map[string]any {
	content = substance(content)
	metadata := mapAt(content, "metadata")
	annotations := withEntries(mapAt(metadata, "annotations"))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	metadata["annotations"] = annotations
	return content
}
