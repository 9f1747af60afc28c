package deploy

import (
	"cmp"
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/diag"
)

// planReplacement handles an object that is valid, but not as a change to the live one.
func (p *Plan) planReplacement(it *item, causes []diag.Finding) []diag.Finding {
	if it.groupKind() == jobKind && p.options.Rollback {
		p.skipJob(it, "a rollback runs no Job")
		return nil
	}
	it.action, it.predicted, it.entry.Outcome = Replace, nil, ""
	p.carryReplicasOver(it)
	if it.groupKind() == jobKind && jobOutcome(it.live.Object) != "" {
		it.remarks = append(it.remarks, "the Job has finished and has changed, so it runs again")
		return nil
	}
	fix := "this cannot be changed in place: --recreate deletes the object and creates it again"
	if reason := p.protection(it); reason != "" {
		fix += ", but only with --delete-kept, since " + reason
	}
	for i := range causes {
		causes[i].Rule, causes[i].Fix = "immutable", fix
		it.remarks = append(it.remarks, cmp.Or(causes[i].Field, "it")+" cannot be changed in place")
	}
	switch {
	case p.options.Recreate:
		return nil
	case p.options.Preview:
		it.remarks = append(it.remarks, "apply needs --recreate for this")
		return nil
	}
	return causes
}

// tryReplacement asks whether the object could be created if the live one were gone.
// The server admits and validates before it notices that the name is taken.
func (p *Plan) tryReplacement(ctx context.Context, it *item) error {
	_, err := p.client.TryCreate(ctx, it.Address, it.desired)
	heldByOld := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") ||
		apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated")
	if apierrors.IsAlreadyExists(err) || heldByOld {
		return nil
	}
	return err
}
