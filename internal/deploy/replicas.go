package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/document"
)

func (p *Plan) findAutoscalers() {
	p.autoscaled, p.unscaled = map[identity]bool{}, map[identity]bool{}
	for _, it := range p.items {
		if target, ok := scaleTarget(it, it.desired); ok {
			p.autoscaled[target] = true
		}
	}
	for _, it := range where(p.dropped, func(it *item) bool { return it.live != nil }) {
		if target, ok := scaleTarget(it, it.live.Object); ok && !p.autoscaled[target] {
			p.unscaled[target] = annotation(it.live.Object, OwnerAnnotation) == p.options.Owner && keepMark(it.live.Object) == ""
		}
	}
}

func scaleTarget(it *item, content map[string]any) (identity, bool) {
	if it.groupKind() != autoscalerKind && it.groupKind() != (schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}) {
		return identity{}, false
	}
	target := mapAt(content, "spec", "scaleTargetRef")
	// KEDA lets both be left out.
	kind := schema.FromAPIVersionAndKind(cmp.Or(textAt(target, "apiVersion"), "apps/v1"), cmp.Or(textAt(target, "kind"), "Deployment"))
	return identity{kind.GroupKind(), it.Namespace, textAt(target, "name")}, true
}

// replicaHolders names the managers of spec.replicas, and those among them that are autoscalers.
func replicaHolders(live map[string]any) (holders, scalers []string) {
	for _, entry := range mapsAt(live, "metadata", "managedFields") {
		if manager := textAt(entry, "manager"); document.Field[any](entry, "fieldsV1", "f:spec", "f:replicas") != nil {
			holders = append(holders, manager)
			if entry["subresource"] == "scale" && !byHand(manager) {
				scalers = append(scalers, manager)
			}
		}
	}
	return holders, scalers
}

// leaveReplicasToAutoscaler keeps an apply from undoing an autoscaler's work.
func (p *Plan) leaveReplicasToAutoscaler(it *item) {
	live, scalable := document.Field[any](it.live.Object, "spec", "replicas").(int64)
	if !scalable || mapAt(it.desired, "spec") == nil {
		return
	}
	holders, scalers := replicaHolders(it.live.Object)
	spec := withEntries(mapAt(it.desired, "spec"))
	wanted, stated := mapAt(it.source.Content, "spec")["replicas"]
	if delete(spec, "replicas"); stated { // an earlier look at the item may have decided otherwise
		spec["replicas"] = wanted
	}
	switch {
	case scalers != nil && (p.autoscaled[it.identity()] || !p.options.Force && !p.unscaled[it.identity()]):
		delete(spec, "replicas")
		if stated && wanted != live {
			p.note(fmt.Sprintf("%s stays at %d replicas, as its autoscaler (%s) has set", it, live, strings.Join(scalers, ", ")))
		}
	case !stated && p.autoscaled[it.identity()] && slices.ContainsFunc(holders, func(manager string) bool {
		return manager == cluster.FieldManager || p.inherits(manager, "Apply")
	}):
		// The autoscaler has not acted yet, so letting go of the field would reset it to one.
		spec["replicas"] = live
	}
	it.desired["spec"] = spec
}

// carryReplicasOver starts a replacement at the count that the autoscaler had reached, rather than at one.
func (p *Plan) carryReplicasOver(it *item) {
	spec := mapAt(it.desired, "spec") // a copy of our own, for anything with replicas
	if _, scalers := replicaHolders(it.live.Object); scalers != nil && spec != nil && spec["replicas"] == nil {
		if live, scalable := document.Field[any](it.live.Object, "spec", "replicas").(int64); scalable {
			spec["replicas"] = live
		}
	}
}
