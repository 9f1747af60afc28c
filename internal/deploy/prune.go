package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/release"
)

// findDropped picks the inventory's objects that the bundle no longer has, at any version.
func (p *Plan) findDropped(ctx context.Context) error {
	p.previous = make(map[identity]release.Entry, len(p.options.Previous))
	type lookup struct {
		cluster.Resource
		err error
	}
	p.client.Discover(ctx, release.Kinds(p.options.Previous))
	lookups := map[schema.GroupVersionKind]lookup{}
	for _, entry := range p.options.Previous {
		id := identity{entry.GVK().GroupKind(), entry.Namespace, entry.Name}
		if p.previous[id] = entry; p.byID[id] != nil {
			continue
		}
		kind, known := lookups[entry.GVK()]
		if !known {
			kind.Resource, kind.err = p.client.AnyVersion(ctx, entry.GVK())
			lookups[entry.GVK()] = kind
		}
		switch entry.Dropped = true; {
		case kind.err == nil:
			p.dropped = append(p.dropped, &item{Address: cluster.Address{Resource: kind.Resource, Namespace: entry.Namespace, Name: entry.Name}, entry: entry})
		case meta.IsNoMatchError(kind.err): // it went with its kind
		case apierrors.IsServiceUnavailable(kind.err) && len(p.items) > 0:
			// This very run may be what mends the aggregated API.
			p.unreachable = append(p.unreachable, entry)
			p.note(fmt.Sprintf("%s %s is not pruned yet, since %s is unavailable", entry.Kind, entry.Name, entry.APIVersion))
		default:
			return fmt.Errorf("look for %s %s: %w", entry.Kind, entry.Name, kind.err)
		}
	}
	sortByStage(p.dropped)
	return nil
}

// Prune deletes what has left the bundle. It does so only once the bundle is known to be ready.
func (p *Plan) Prune(ctx context.Context) error {
	doomed := where(p.dropped, func(it *item) bool { return it.action == Prune })
	if len(doomed) > 0 && !p.knownReady() {
		p.note(fmt.Sprintf("not pruned yet, since the rest is not known to be ready: %s. The next run that waits will do it", Abridge(p.Removals())))
		return nil
	}
	// What is spared now stays, and nothing is added.
	if p.outdated() {
		if err := p.read(ctx, doomed); err != nil {
			return err
		}
		if err := p.guardRemovals(ctx, doomed); err != nil {
			return err
		}
	}
	for _, it := range where(p.dropped, func(it *item) bool { return it.action == Keep }) {
		p.finishKept(it)
	}

	doomed = where(doomed, func(it *item) bool { return it.action == Prune })
	slices.Reverse(doomed)
	for group := range byStage(where(doomed, func(it *item) bool { return !p.holdsRecord(it) })) {
		if err := each(ctx, group, func(it *item) error { return p.failed(ctx, it, p.prune(ctx, it)) }); err != nil {
			return err
		}
		// An operator must outlive its resources, to lift their finalizers.
		if err := p.awaitGone(ctx, group); err != nil {
			return err
		}
	}
	// The release's own namespace takes the record with it, so it goes last and is not waited for.
	for _, it := range where(doomed, p.holdsRecord) {
		if err := p.failed(ctx, it, p.prune(ctx, it)); err != nil {
			return err
		}
		p.finish(it, "being deleted")
	}
	return nil
}

func (p *Plan) finishKept(it *item) { p.finish(it, "kept: "+strings.Join(it.remarks, "; ")) }

// outdated reports whether the run has written or waited since it read the cluster.
// Even if not, each deletion holds only for the version that was judged.
func (p *Plan) outdated() bool {
	return slices.ContainsFunc(p.items, (*item).writes) || time.Since(p.began) > time.Second
}

func (p *Plan) prune(ctx context.Context, it *item) error {
	for tries := 0; ; tries++ {
		it.progress = sent
		gone, err := p.client.Delete(ctx, it.Address, metav1.Preconditions{UID: new(it.live.GetUID()), ResourceVersion: new(it.live.GetResourceVersion())})
		switch {
		case err == nil && gone:
			p.finish(it, "deleted")
			return nil
		case err == nil:
			it.progress = committed
			p.waiting(it, strings.TrimSuffix("being deleted, held by "+strings.Join(it.live.GetFinalizers(), ", "), ", held by "))
			return nil
		case !apierrors.IsConflict(err) || tries == conflictTries:
			return err
		}
		if it.live, err = p.client.Get(ctx, it.Address); err != nil {
			return err
		}
		if p.guardRemoval(it); it.action == Keep {
			p.finishKept(it)
		}
		if it.action != Prune {
			return nil
		}
	}
}

func (p *Plan) awaitGone(ctx context.Context, items []*item) error {
	groups := map[cluster.Query]map[types.UID]*item{}
	for _, it := range where(items, func(it *item) bool { return it.progress == committed }) {
		query := cluster.Query{Resource: it.Resource, Namespace: it.Namespace}
		if groups[query] == nil {
			groups[query] = map[types.UID]*item{}
		}
		groups[query][it.live.GetUID()] = it
	}
	return each(ctx, slices.Collect(maps.Keys(groups)), func(query cluster.Query) error {
		group := groups[query]
		return p.client.AwaitGone(ctx, query, slices.Collect(maps.Keys(group)), func(uid types.UID) { p.finish(group[uid], "deleted") })
	})
}

// removeNow deletes the live object, and returns when its name is free. It calls lingers if that takes a wait.
func (p *Plan) removeNow(ctx context.Context, it *item, lingers func()) error {
	uid := it.live.GetUID()
	gone, err := p.client.Delete(ctx, it.Address, metav1.Preconditions{UID: &uid})
	if err == nil && !gone {
		lingers()
		query := cluster.Query{Resource: it.Resource, Namespace: it.Namespace, Fields: fields.OneTermEqualSelector("metadata.name", it.Name).String()}
		err = p.client.AwaitGone(ctx, query, []types.UID{uid}, func(types.UID) {})
	}
	if err == nil {
		it.live = nil
	}
	return err
}
