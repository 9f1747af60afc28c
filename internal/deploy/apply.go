package deploy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

const (
	// conflictTries bounds how often an object that keeps changing under us is read again.
	conflictTries = 10
	// cacheLag is how long the server may take to act on something that was just written.
	cacheLag = 10 * time.Second
)

// ErrFailed means that an object was refused or will not become ready. Failures says which.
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

func (p *Plan) write(ctx context.Context, it *item) error {
	if it.action == Skip {
		p.finish(it, "")
		return nil
	}
	stale := it.untried && it.action == Change
	for conflicts, patience := 0, time.Now().Add(cacheLag); ; {
		err := p.writeOnce(ctx, it, stale)
		switch {
		case err == nil:
			it.progress = committed
			it.entry.UID = it.live.GetUID()
			p.emit(it, &orchestration.Event{Stage: orchestration.Event_COMMITTED, ImplMetadata: p.statusOf(it)}, it.outcome())
			for _, remark := range it.remarks {
				p.note(fmt.Sprintf("%s: %s", it, remark))
			}
			return nil
		case apierrors.IsConflict(err) && conflicts < conflictTries:
			conflicts, stale = conflicts+1, true
		case p.serverLags(it, err) && time.Now().Before(patience) && pause(ctx, 100*time.Millisecond):
		default:
			return err
		}
	}
}

func (p *Plan) writeOnce(ctx context.Context, it *item, stale bool) error {
	if stale {
		if err := p.decideAgain(ctx, it); err != nil {
			return err
		}
	}
	if !it.writes() {
		return nil
	}
	it.progress = sent
	if it.action == Replace && it.live != nil {
		if err := p.removeNow(ctx, it, func() { p.waiting(it, "waiting for the old object to go") }); err != nil {
			return err
		}
		it.failure = nil
	}
	if it.takeover != nil && it.live != nil {
		if err := p.takeOver(ctx, it); err != nil {
			return err
		}
		it.takeover = nil
	}
	result, err := p.client.Apply(ctx, it.Address, it.desired, cluster.Write{Force: it.force, Warn: func(text string) { p.serverWarning(it, text) }})
	if err != nil {
		return err
	}
	if it.action == Change && reflect.DeepEqual(substance(it.live.Object), substance(result.Object)) {
		it.action = Unchanged
	}
	slim(result)
	it.live = result
	return nil
}

// decideAgain plans one item afresh, when it has changed or could not be tried before.
func (p *Plan) decideAgain(ctx context.Context, it *item) error {
	live, err := p.client.Get(ctx, it.Address)
	if err != nil {
		return err
	}
	if live == nil && it.live != nil && !it.served { // it is the new version that is not there yet
		return apierrors.NewNotFound(it.GroupResource(), it.Name)
	}
	planned := it.action
	it.live = live
	it.served, it.untried, it.progress = true, false, sent
	findings := p.compare(it)
	if it.action == Change {
		more, err := p.tryChange(ctx, it, verdict{})
		if err != nil {
			return err
		}
		findings = append(findings, more...)
	}
	if diag.HasErrors(findings) {
		return &RefusedError{findings}
	}
	if it.action == Replace && planned != Replace && it.live.GetDeletionTimestamp() == nil {
		if err := p.guardReplacements(ctx, []*item{it}, func(f diag.Finding) { findings = append(findings, f) }); err != nil {
			return err
		}
	}
	if diag.HasErrors(findings) || it.action == Skip {
		return &RefusedError{append(findings, it.source.Finding(diag.Error, "", "conflict", "it changed during the run; apply again"))}
	}
	return nil
}

// serverLags reports whether the server may not have caught up with what this run has just written.
func (p *Plan) serverLags(it *item, err error) bool {
	if crd := p.definition(it); crd != nil && crd.redefines() && (isRefusal(err) || errors.As(err, new(*RefusedError))) {
		return !strings.Contains(err.Error(), "admission webhook")
	}
	return p.awaitsBundle(it, err) && !strings.Contains(err.Error(), "exceeded quota") && !strings.Contains(err.Error(), "violates PodSecurity")
}

// failed records why an item could not be written.
func (p *Plan) failed(ctx context.Context, it *item, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	var refused *RefusedError
	failure := &Failure{Object: it.String(), Position: it.position(), Reason: p.serverText(it, err.Error()), Help: p.help(it)}
	if errors.As(err, &refused) {
		first := p.secrets.blankFindings(refused.errors())[0]
		failure.Position, first.Position = first.Position, diag.Position{}
		failure.Reason, failure.Details = first.Error(), first.Fix
	}
	it.failure = failure
	if refused != nil || isRefusal(err) || isDenied(err) {
		it.progress = notSent
	}
	p.emit(it, &orchestration.Event{Stage: orchestration.Event_FAILED, WaitDetails: failure.Details}, failure.Reason)
	if refused != nil || isRefusal(err) || strings.Contains(err.Error(), "failed calling webhook") {
		return ErrFailed
	}
	return fmt.Errorf("%s: %s", it, failure.Reason)
}

func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
