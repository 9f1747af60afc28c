package deploy

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

// decide gives each item its action: first from what is already known, then, where that is not enough, by a dry run.
func (p *Plan) decide(ctx context.Context) error {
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
	if err := try(p.scheduleHooks()); err != nil {
		return err
	}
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

// compare decides what needs no request. An action of Change is only a suspicion until it is tried.
func (p *Plan) compare(it *item) []diag.Finding {
	it.action, it.remarks, it.takeover, it.claim, it.force = Create, nil, nil, false, false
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

// try lets the server have the last word on an item, and returns the findings that stand.
func (p *Plan) try(ctx context.Context, it *item, offline verdict) ([]diag.Finding, error) {
	if !it.writes() {
		return offline.accepted(), nil
	}
	var err error
	switch {
	case !it.served || p.definitionChanges(it):
		it.untried = true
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
	it.untried = false
	if p.options.Preview {
		it.predicted = result.Object
	}
	if it.groupKind() == jobKind && jobOutcome(it.live.Object) != "" && !reflect.DeepEqual(it.live.Object["spec"], result.Object["spec"]) {
		return p.planReplacement(it, nil)
	}
	if reflect.DeepEqual(substance(it.live.Object), substance(result.Object)) {
		it.action = Unchanged
		it.claim = it.takeover != nil || !reflect.DeepEqual(ownedFields(it.live.Object), ownedFields(result.Object))
	}
	return p.refuseDestruction(it)
}

// planReplacement handles an object that is valid, but not as a change to the live one.
func (p *Plan) planReplacement(it *item, causes []diag.Finding) []diag.Finding {
	if it.groupKind() == jobKind && p.options.Rollback {
		p.skipJob(it, "a rollback runs no Job")
		return nil
	}
	it.action, it.predicted, it.entry.Outcome = Replace, nil, ""
	if it.groupKind() == jobKind && jobOutcome(it.live.Object) != "" {
		it.remarks = append(it.remarks, "the Job has finished and has changed, so it runs again")
		return nil
	}
	for i := range causes {
		causes[i].Rule, causes[i].Fix = "immutable", "this cannot be changed in place: --recreate deletes the object and creates it again"
		it.remarks = append(it.remarks, causes[i].Field+" cannot be changed in place")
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
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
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

func (p *Plan) namespaceArrives(it *item) bool {
	namespace := p.byID[identity{GroupKind: namespaceKind, name: it.Namespace}]
	return namespace != nil && namespace.progress < committed && (namespace.action == Create || namespace.action == Replace)
}

func (p *Plan) definition(it *item) *item {
	return p.byID[identity{GroupKind: crdKind, name: it.GroupResource().String()}]
}

func (p *Plan) definitionChanges(it *item) bool {
	crd := p.definition(it)
	return crd != nil && crd.progress < committed && crd.writes() && !crd.claim
}

// admittedAgainst gives, for kinds that admission consults, the words by which its refusals show it.
var admittedAgainst = map[schema.GroupKind][]string{
	namespaceKind:            {"PodSecurity", `serviceaccount "default" not found`},
	{Kind: "ServiceAccount"}: {"error looking up service account"},
	quotaKind:                {"quota"},
	{Kind: "LimitRange"}:     {"usage per", "must specify"},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}:       {"no PriorityClass"},
	{Group: "node.k8s.io", Kind: "RuntimeClass"}:              {"RuntimeClass"},
	{Group: "storage.k8s.io", Kind: "StorageClass"}:           {"must support resize"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}:        {`.rbac.authorization.k8s.io "`},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}: {`.rbac.authorization.k8s.io "`},
}

// awaitsBundle reports whether a refusal may come from the absence, or old state, of something that the bundle writes earlier.
func (p *Plan) awaitsBundle(it *item, err error) bool {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) || isDenied(err) {
		return false
	}
	for kind, words := range admittedAgainst {
		if p.pending[kind] && kind != it.groupKind() && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(err.Error(), word) }) {
			return true
		}
	}
	return false
}

// substance is an object without what the server changes on its own.
func substance(content map[string]any) map[string]any {
	content, metadata := withEntries(content), withEntries(field[map[string]any](content, "metadata"))
	content["metadata"] = metadata
	delete(content, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, key)
	}
	return content
}
