package deploy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
)

func autoscalerTargets(items []*item) map[identity]bool {
	targets := map[identity]bool{}
	for _, it := range items {
		if it.groupKind() == autoscalerKind || it.groupKind() == (schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}) {
			target := field[map[string]any](it.desired, "spec", "scaleTargetRef")
			kind := schema.FromAPIVersionAndKind(field[string](target, "apiVersion"), field[string](target, "kind")).GroupKind()
			if kind.Kind == "" {
				kind = schema.GroupKind{Group: "apps", Kind: "Deployment"} // KEDA's default
			}
			targets[identity{kind, it.Namespace, field[string](target, "name")}] = true
		}
	}
	return targets
}

// leaveReplicasToAutoscaler keeps an apply from undoing an autoscaler's work.
func (p *Plan) leaveReplicasToAutoscaler(it *item) {
	live, scalable := field[any](it.live.Object, "spec", "replicas").(int64)
	if !scalable || field[map[string]any](it.desired, "spec") == nil {
		return
	}
	var scalers, holders []string
	for _, listed := range field[[]any](it.live.Object, "metadata", "managedFields") {
		entry, _ := listed.(map[string]any)
		if manager := field[string](entry, "manager"); field[any](entry, "fieldsV1", "f:spec", "f:replicas") != nil {
			holders = append(holders, manager)
			if entry["subresource"] == "scale" && !byHand(manager) {
				scalers = append(scalers, manager)
			}
		}
	}
	spec := withEntries(field[map[string]any](it.source.Content, "spec"))
	wanted, stated := spec["replicas"]
	switch {
	case scalers != nil && !p.options.Force:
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
