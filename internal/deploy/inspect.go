package deploy

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/release"
)

// What a controller, which plans again and again, needs to know of a plan. Ask between steps, not during one.

// WritesObjects reports whether the plan would write anything but hooks.
func (p *Plan) WritesObjects() bool {
	return slices.ContainsFunc(p.items, func(it *item) bool { return it.hook == nil && it.writes() })
}

// Versions yields the resource version at which each of the bundle's objects was last read or written.
func (p *Plan) Versions() iter.Seq2[cluster.Address, string] {
	return func(yield func(cluster.Address, string) bool) {
		for _, it := range p.items {
			if it.live != nil && p.leads(it) && !yield(it.Address, it.live.GetResourceVersion()) {
				return
			}
		}
	}
}

// Discards yields the bundle's live objects that applying it may delete, and whether each bears the owner's mark.
func (p *Plan) Discards() iter.Seq2[release.Entry, bool] {
	return func(yield func(release.Entry, bool) bool) {
		for _, it := range p.items {
			if it.live == nil || it.live.GetDeletionTimestamp() != nil || it.action == Skip {
				continue
			}
			passing := it.hook != nil && (slices.Contains(it.hook.deletePolicy, "hook-succeeded") || slices.Contains(it.hook.deletePolicy, "hook-failed"))
			if (passing || it.action == Replace) && !yield(it.entry, annotation(it.live.Object, OwnerAnnotation) == p.options.Owner) {
				return
			}
		}
	}
}

// Marked returns the UIDs of the bundle's live objects that bear the owner's mark.
func (p *Plan) Marked() map[types.UID]bool {
	marked := map[types.UID]bool{}
	for _, it := range p.items {
		if it.live != nil && annotation(it.live.Object, OwnerAnnotation) == p.options.Owner {
			marked[it.live.GetUID()] = true
		}
	}
	return marked
}
