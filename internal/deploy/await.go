package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/wait"
)

// Wait returns when everything is ready and the hooks that come last have run.
// With Options.NoWait it only runs those hooks.
func (p *Plan) Wait(ctx context.Context) error {
	if !p.options.NoWait {
		if err := p.await(ctx, where(p.items, func(it *item) bool { return it.hook == nil })); err != nil {
			return err
		}
	}
	return p.runHooks(ctx, false)
}

// knownReady reports whether nothing is left to wait for, going by what the writes returned.
func (p *Plan) knownReady() bool {
	return !slices.ContainsFunc(p.items, func(it *item) bool {
		if it.progress == settled || it.action == Skip {
			return false
		}
		status := readiness.Judge(it.live.Object)
		if status.Assumed && it.stage() == customResources && it.HasStatus && it.action != Unchanged {
			return true // its operator has had no time to speak
		}
		return status.State != readiness.Ready && status.State != readiness.Suspended
	})
}

func (p *Plan) await(ctx context.Context, items []*item) error {
	if items = where(items, func(it *item) bool { return it.progress == committed }); len(items) == 0 {
		return nil
	}
	targets := make([]wait.Target, len(items))
	for i, it := range items {
		targets[i] = wait.Target{Resource: it.Resource, Namespace: it.Namespace, Name: it.Name, Applied: it.live.Object, Changed: it.action != Unchanged}
	}
	_, err := p.options.Tracker.Wait(ctx, targets, p.options.Wait, func(update wait.Update) { p.observe(items[update.Index], update) })
	if errors.Is(err, wait.ErrFailed) {
		return ErrFailed
	}
	return err
}

func (p *Plan) observe(it *item, update wait.Update) {
	event := &orchestration.Event{
		Stage: orchestration.Event_WAITING, WaitStatus: update.WaitStatus, WaitDetails: update.Details,
		RuntimeSpecificHelp: update.Help, ImplMetadata: update.ObjectStatus,
	}
	it.progress = committed
	it.failure = &Failure{
		Object: it.String(), Position: it.position(), Waiting: true,
		Reason: update.Reason, Details: update.Details, Help: cmp.Or(update.Help, it.DescribeCommand()),
	}
	switch update.State {
	case readiness.Ready, readiness.Suspended:
		event.Stage, event.Ready = orchestration.Event_DONE, orchestration.Event_READY
		it.progress, it.failure = settled, nil
	case readiness.Failed:
		event.Stage, it.failure.Waiting = orchestration.Event_FAILED, false
	default:
		if update.Running {
			event.Stage, event.Ready = orchestration.Event_RUNNING, orchestration.Event_READY
		}
	}
	var status any
	if it.groupKind() == jobKind && it.hook == nil && utiljson.Unmarshal(update.ObjectStatus, &status) == nil {
		it.entry.Outcome = jobOutcome(map[string]any{"status": status})
	}
	p.emit(it, event, update.Reason)
}
