package deploy

import (
	"context"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

// foreseeConflicts finds, before any write, the conflicts of a resource whose CRD is about to change.
// The old schema may refuse the resource, but the server looks for conflicts before it validates,
// and only a field that the live object has can be in conflict.
func (p *Plan) foreseeConflicts(ctx context.Context, it *item) []diag.Finding {
	if it.action != Change {
		return nil
	}
	at := it.Address
	at.Version = it.live.GroupVersionKind().Version
	whole := withEntries(it.desired)
	whole["apiVersion"] = it.live.GetAPIVersion()
	for _, content := range []any{whole, knownPart(whole, []any{it.live.Object})} {
		_, err := p.client.Apply(ctx, at, content.(map[string]any), cluster.Write{DryRun: true})
		if conflicts := conflictsIn(err); err == nil || conflicts != nil {
			return p.settleConflicts(it, conflicts)
		}
	}
	return nil // it is tried again once the CRD has changed
}

// knownPart copies a value without the fields that none of the examples has.
func knownPart(value any, examples []any) any {
	switch value := value.(type) {
	case map[string]any:
		known := map[string]any{}
		for key, child := range value {
			var below []any
			for _, example := range examples {
				if fields, _ := example.(map[string]any); fields[key] != nil {
					below = append(below, fields[key])
				}
			}
			if below != nil {
				known[key] = knownPart(child, below)
			}
		}
		return known
	case []any:
		var below []any
		for _, example := range examples {
			items, _ := example.([]any)
			below = append(below, items...)
		}
		known := make([]any, len(value))
		for i, item := range value {
			known[i] = knownPart(item, below)
		}
		return known
	}
	return value
}
