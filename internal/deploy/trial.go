package deploy

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

// try lets the server have the last word on an item, and returns the findings that stand.
func (p *Plan) try(ctx context.Context, it *item, offline verdict) ([]diag.Finding, error) {
	if !it.writes() {
		return offline.accepted(), nil
	}
	if refusals := refuseOversized(it); refusals != nil && !offline.refuses() {
		return append(refusals, offline.accepted()...), nil
	}
	var err error
	switch {
	case it.groupKind() == secretKind && offline.malformed():
		// The server would write a value of the wrong type to its own log.
		return slices.Concat(offline.Server, offline.Beyond), nil
	case !it.served || p.definitionChanges(it):
		it.untried = true
		if refusals := p.foreseeConflicts(ctx, it); refusals != nil {
			return refusals, nil
		}
	case it.action == Change:
		return p.tryChange(ctx, it, offline)
	case it.action == Replace:
		err = p.tryReplacement(ctx, it)
	case p.namespaceArrives(it):
		if offline.trusted() {
			return offline.undisputed(), nil
		}
		err = p.tryElsewhere(ctx, it)
	case offline.trusted() && !p.options.Preview:
		return offline.undisputed(), nil
	default:
		_, err = p.client.Apply(ctx, it.Address, it.desired, p.dryRun(it, false))
	}
	return p.weigh(it, offline, err)
}

func (p *Plan) tryChange(ctx context.Context, it *item, offline verdict) ([]diag.Finding, error) {
	result, err := p.client.Apply(ctx, it.Address, it.desired, p.dryRun(it, false))
	if conflicts := conflictsIn(err); len(conflicts) > 0 {
		if refusals := p.settleConflicts(it, conflicts); len(refusals) > 0 {
			return append(refusals, offline.accepted()...), nil
		}
		result, err = p.client.Apply(ctx, it.Address, it.desired, p.dryRun(it, true))
	}
	if err == nil && p.options.Settled {
		nameRestored(it, result)
	}
	if it.takeover != nil {
		result, err = p.tryTakeover(ctx, it, result, err)
	}
	switch {
	case err == nil:
		return append(p.acceptChange(it, result), offline.accepted()...), nil
	case apierrors.IsInvalid(err) && !p.awaitsBundle(it, err) && !strings.Contains(err.Error(), "already allocated") && p.tryReplacement(ctx, it) == nil:
		return append(p.planReplacement(it, p.serverFindings(it, err)), offline.accepted()...), nil
	}
	return p.weigh(it, offline, err)
}

func (p *Plan) acceptChange(it *item, result *unstructured.Unstructured) []diag.Finding {
	it.untried, it.sameSpec = false, reflect.DeepEqual(it.live.Object["spec"], result.Object["spec"])
	if p.options.Preview {
		it.predicted = result.Object
	}
	if it.groupKind() == jobKind && jobOutcome(it.live.Object) != "" && !it.sameSpec {
		return p.planReplacement(it, nil)
	}
	if reflect.DeepEqual(substance(it.live.Object), substance(result.Object)) {
		it.action, it.remarks = Unchanged, nil
		it.claim = it.takeover != nil || !reflect.DeepEqual(ownedFields(it.live.Object), ownedFields(result.Object))
	}
	return p.refuseDestruction(it)
}

// tryElsewhere validates an object whose namespace does not exist yet in one that does.
func (p *Plan) tryElsewhere(ctx context.Context, it *item) error {
	at, moved := it.Address, (&unstructured.Unstructured{Object: it.desired}).DeepCopy()
	at.Namespace = "default"
	moved.SetNamespace(at.Namespace)
	_, err := p.client.TryCreate(ctx, at, moved.Object)
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return nil
	case strings.Contains(err.Error(), "denied"): // that namespace's policy, not ours
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || cluster.IsTooLarge(err):
		return err
	}
	it.untried = true
	return nil
}

// weigh sets the server's answer against the offline one.
func (p *Plan) weigh(it *item, offline verdict, err error) ([]diag.Finding, error) {
	switch {
	case err == nil && !it.untried:
		return offline.accepted(), nil
	case err == nil || p.awaitsBundle(it, err) || it.progress == notSent && p.brokenWebhook(err) != nil:
		it.untried = true
		return offline.undisputed(), nil
	case !isRefusal(err):
		return nil, fmt.Errorf("try %s: %s", it, p.redact(err.Error()))
	case offline.refuses():
		return offline.undisputed(), nil
	}
	return append(p.serverFindings(it, err), offline.accepted()...), nil
}

func (p *Plan) dryRun(it *item, force bool) cluster.Write {
	write := cluster.Write{DryRun: true, Force: force}
	if p.options.Preview {
		write.Warn = func(text string) { p.serverWarning(it, text) }
	}
	return write
}
