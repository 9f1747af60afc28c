package deploy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/readiness"
)

func (p *Plan) write(ctx context.Context, it *item) error {
	it.stale = it.stale || it.untried && it.action == Change
	var err error
	_ = utilwait.PollUntilContextTimeout(ctx, 100*time.Millisecond, cacheLag, true, func(context.Context) (bool, error) {
		err = p.writeOnce(ctx, it)
		for tries := 0; apierrors.IsConflict(err) && !it.unread && tries < conflictTries; tries++ {
			it.stale = true
			err = p.writeOnce(ctx, it)
		}
		return !p.serverLags(it, err), nil // err is the outcome, however the polling ends
	})
	if err != nil {
		return err
	}
	if it.action == Skip {
		p.finish(it, "")
		return nil
	}
	it.progress, it.stale = committed, false
	p.byID[it.identity()].entry.UID = it.live.GetUID()
	p.emit(it, &orchestration.Event{Stage: orchestration.Event_COMMITTED, ImplMetadata: readiness.StatusJSON(it.live.Object, p.redact)}, it.outcome())
	for _, remark := range it.remarks {
		p.note(fmt.Sprintf("%s: %s", it, remark))
	}
	return nil
}

func (p *Plan) writeOnce(ctx context.Context, it *item) error {
	if it.stale {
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
	content := it.desired
	if it.unread {
		content = ifAbsent(content)
	}
	result, err := p.client.Apply(ctx, it.Address, content, cluster.Write{Force: it.force, Warn: func(text string) { p.serverWarning(it, text) }})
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
	it.live, it.unread = live, false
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
	if diag.HasErrors(findings) || it.action == Skip && it.namesakes == nil {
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
	if err == nil || ctx.Err() != nil || it.unread && apierrors.IsConflict(err) {
		return err
	}
	var refused *RefusedError
	failure := &Failure{Object: it.String(), Position: it.position(), Reason: p.serverText(it, err.Error()), Help: it.DescribeCommand()}
	if cluster.IsTooLarge(err) {
		failure.Reason = "it is too large for the cluster to store (etcd's limit is 1.5 MiB unless raised): " + failure.Reason
	}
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
