package deploy

import (
	"context"
	"errors"
	"time"

	"davit.dev/davit/api/orchestration"
)

const (
	// conflictTries bounds how often an object that keeps changing under us is read again.
	conflictTries = 10
	// cacheLag is how long the server may take to act on something that was just written.
	cacheLag = 10 * time.Second
)

// ErrFailed means that an object was refused or will not become ready. Outcome says which.
var ErrFailed = errors.New("the deployment failed")

// Apply writes the bundle in dependency order, with the hooks that come first.
func (p *Plan) Apply(ctx context.Context) error {
	for _, it := range p.items {
		if it.progress == notSent && (it.hook == nil || it.action != Skip) {
			p.emit(it, &orchestration.Event{Stage: orchestration.Event_PLANNED}, it.intent())
		}
	}
	regular := where(p.items, func(it *item) bool { return it.hook == nil && it.progress == notSent })
	if err := p.writeStages(ctx, where(regular, func(it *item) bool { return it.stage() == definitions })); err != nil {
		return err
	}
	if err := p.awaitDefinitions(ctx, where(regular, func(it *item) bool { return it.groupKind() == crdKind })); err != nil {
		return err
	}
	if err := p.runHooks(ctx, true); err != nil {
		return err
	}
	return p.writeStages(ctx, where(regular, func(it *item) bool { return it.stage() != definitions }))
}

// CreateNamespace applies, ahead of the rest, a Namespace that the bundle creates.
func (p *Plan) CreateNamespace(ctx context.Context, name string) error {
	if it := p.byID[identity{GroupKind: namespaceKind, name: name}]; it != nil && it.action == Create {
		return p.writeStages(ctx, []*item{it})
	}
	return nil
}

// writeStages puts off what a webhook of the bundle's own cannot admit yet, since a later stage may be what starts it.
func (p *Plan) writeStages(ctx context.Context, items []*item) error {
	var blocked []*item
	backends := map[*item]bool{}
	for group := range byStage(items) {
		err := each(ctx, group, func(it *item) error {
			err := p.write(ctx, it)
			service := p.brokenWebhook(err)
			if service == nil {
				return p.failed(ctx, it, err)
			}
			p.emit(it, &orchestration.Event{Stage: orchestration.Event_WAITING}, "waiting for the webhook behind "+service.String())
			p.mutex.Lock()
			defer p.mutex.Unlock()
			it.progress, blocked, backends[service] = notSent, append(blocked, it), true
			return nil
		})
		if err == nil {
			err = p.awaitQuotas(ctx, group)
		}
		if err != nil {
			return err
		}
	}
	return p.writeBlocked(ctx, blocked, backends)
}

// awaitQuotas keeps the bundle's pods from slipping past its own quotas, which bind only once their controller has seen them.
func (p *Plan) awaitQuotas(ctx context.Context, items []*item) error {
	brief, cancel := context.WithTimeout(ctx, cacheLag)
	defer cancel()
	err := p.await(brief, where(items, func(it *item) bool { return it.groupKind() == quotaKind && it.writes() }))
	if ctx.Err() == nil && brief.Err() != nil {
		return nil
	}
	return err
}
