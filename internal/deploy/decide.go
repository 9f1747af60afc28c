package deploy

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/diag"
)

// decide gives each item its action: first from what is already known, then, where that is not enough, by a dry run.
func (p *Plan) decide(ctx context.Context) error {
	p.findAutoscalers()
	for _, it := range where(p.items, p.goesWithContainer) {
		it.live = nil
	}
	err := each(ctx, p.items, func(it *item) error {
		p.report(p.compare(it)...)
		return nil
	})
	if err != nil {
		return err
	}
	p.pending = map[schema.GroupKind]bool{}
	for _, it := range p.items {
		p.pending[it.groupKind()] = p.pending[it.groupKind()] || it.writes()
	}
	names := slices.Collect(maps.Keys(p.firstInNamespaces()))
	steps := []step{p.tryAll, func(ctx context.Context) error { return p.readNamespaces(ctx, names) }}
	if len(p.dropped) > 0 || slices.ContainsFunc(p.items, (*item).writes) {
		steps = append(steps, p.askRights)
	}
	if err := together(steps...)(ctx); err != nil {
		return err
	}
	p.checkNamespaces()
	for _, it := range p.items {
		it.entry.UID = ""
		if it.action == Skip {
			it.entry.UID = p.previous[it.identity()].UID
		} else if it.live != nil && it.action != Replace {
			it.entry.UID = it.live.GetUID()
		}
		if it.live != nil && !it.writes() {
			slim(it.live)
		}
	}
	return nil
}

func (p *Plan) tryAll(ctx context.Context) error {
	offline, err := p.checkOffline(ctx)
	if err != nil {
		return err
	}
	try := func(items []*item) error {
		return each(ctx, items, func(it *item) error {
			findings, err := p.try(ctx, it, offline[it])
			p.report(findings...)
			return err
		})
	}
	// CRDs go first, since a resource cannot be tried against a schema that is about to change.
	for _, group := range [][]*item{
		where(p.items, func(it *item) bool { return it.hook == nil && it.stage() == definitions }),
		where(p.items, func(it *item) bool { return it.hook == nil && it.stage() != definitions }),
	} {
		if err := try(group); err != nil {
			return err
		}
	}
	return try(p.scheduleHooks())
}

// compare decides what needs no request. An action of Change is only a suspicion until it is tried.
func (p *Plan) compare(it *item) []diag.Finding {
	it.action, it.remarks, it.takeover, it.claim, it.force, it.sameSpec = Create, nil, nil, false, false, false
	if it.live != nil {
		if owner := p.otherOwner(it); owner != nil {
			it.action = Skip
			return []diag.Finding{*owner}
		}
		p.leaveReplicasToAutoscaler(it)
		it.takeover = p.planTakeover(it)
		switch {
		case it.live.GetDeletionTimestamp() != nil:
			it.action, it.remarks = Replace, []string{"it is being deleted, and is created again once it has gone"}
		case it.takeover == nil && inSync(it.desired, it.live.Object):
			it.action = Unchanged
		default:
			it.action = Change
		}
	}
	if it.groupKind() == jobKind && it.hook == nil {
		return p.recallJob(it)
	}
	return nil
}
