package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/release"
)

const hookAnnotation = "helm.sh/hook"

// hook is what Helm's annotations say about an object.
type hook struct {
	events, deletePolicy []string
	weight               int
	// before and after say whether this run has it ahead of, or behind, the other objects.
	before, after bool
}

func parseHook(content map[string]any) *hook {
	list := func(key string) []string {
		return strings.FieldsFunc(strings.ToLower(annotation(content, key)), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
	}
	events := list(hookAnnotation)
	if len(events) == 0 || slices.Contains(events, "crd-install") { // Helm 2's way to put a CRD first
		return nil
	}
	weight, _ := strconv.Atoi(annotation(content, "helm.sh/hook-weight")) // as in Helm, anything else is 0
	return &hook{events: events, deletePolicy: list("helm.sh/hook-delete-policy"), weight: weight}
}

func (h *hook) everRuns() bool {
	return slices.ContainsFunc(h.events, func(event string) bool {
		return strings.HasSuffix(event, "-install") || strings.HasSuffix(event, "-upgrade")
	})
}

func (it *item) runsToEnd() bool { return it.groupKind() == jobKind || it.groupKind() == podKind }

func unfinished(outcome release.Status) bool {
	return outcome == release.Pending || outcome == release.Failed
}

// scheduleHooks decides which hooks are due, and returns them.
func (p *Plan) scheduleHooks() []*item {
	hooks := where(p.items, func(it *item) bool { return it.hook != nil })
	regular := where(p.items, func(it *item) bool { return it.hook == nil })
	named := p.options.Owner != ""

	occasion := "install"
	if p.options.Installed || slices.ContainsFunc(regular, func(it *item) bool {
		return it.live != nil && it.stage() != definitions && (!named || annotation(it.live.Object, OwnerAnnotation) == "")
	}) {
		occasion = "upgrade"
	}
	changed := !p.options.SameBundle
	if !named { // with no record, only the cluster can tell
		changed = len(regular) == 0 || slices.ContainsFunc(p.items, func(it *item) bool {
			// The live object can match only one of several namesakes.
			matched := slices.ContainsFunc(it.namesakes, func(other *item) bool { return other.action == Unchanged })
			return it.action == Change && !matched || it.hook == nil && it.writes() && !it.claim
		})
	}

	var due []*item
	for _, it := range hooks {
		if it.action == Skip { // someone else's
			continue
		}
		it.entry.Outcome = p.previous[it.identity()].Outcome
		if !p.options.Rollback && (changed || unfinished(it.entry.Outcome)) {
			it.hook.before, it.hook.after = slices.Contains(it.hook.events, "pre-"+occasion), slices.Contains(it.hook.events, "post-"+occasion)
		}
		if !it.hook.before && !it.hook.after {
			it.action, it.remarks, it.entry.Outcome = Skip, []string{"not due"}, ""
			continue
		}
		if it.live != nil && it.runsToEnd() && annotation(it.live.Object, hookAnnotation) != "" {
			it.action, it.remarks = Replace, []string{"a hook runs anew each time"}
		}
		it.entry.Outcome, due = release.Pending, append(due, it)
	}
	return due
}

// runHooks runs those that go before, or after, the other objects: one at a time, in Helm's order.
func (p *Plan) runHooks(ctx context.Context, before bool) error {
	hooks := where(p.items, func(it *item) bool { return it.hook != nil && (before && it.hook.before || !before && it.hook.after) })
	slices.SortStableFunc(hooks, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.hook.weight, b.hook.weight), cmp.Compare(a.stage(), b.stage()), strings.Compare(a.Name, b.Name))
	})
	for _, it := range hooks {
		if err := p.runHook(ctx, it); err != nil {
			if errors.Is(err, ErrFailed) {
				it.entry.Outcome = release.Failed
				return errors.Join(err, p.discardHook(ctx, it, "hook-failed"))
			}
			return err
		}
		if it.runsToEnd() && (!before || !it.hook.after) {
			it.entry.Outcome = release.Succeeded
		}
	}
	// Only now, since one hook may be the account or the configuration of the next.
	for _, it := range slices.Backward(hooks) {
		if !before || !it.hook.after {
			it.entry.Outcome = release.Succeeded
		}
		if err := p.discardHook(ctx, it, "hook-succeeded"); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) runHook(ctx context.Context, it *item) error {
	if it.progress != notSent || it.namesakes != nil { // it ran before the other objects too, or a namesake may have
		if err := p.planHookAgain(ctx, it); err != nil {
			return err
		}
	}
	if err := p.writeStages(ctx, []*item{it}); err != nil {
		return err
	}
	for _, other := range it.namesakes {
		other.stale = other.hook == nil
	}
	if it.runsToEnd() || it.groupKind() == crdKind {
		return p.await(ctx, []*item{it})
	}
	p.finish(it, "applied")
	return nil
}

func (p *Plan) planHookAgain(ctx context.Context, it *item) (err error) {
	if it.live, err = p.client.Get(ctx, it.Address); err != nil {
		return fmt.Errorf("read %s: %w", it, err)
	}
	it.progress, it.takeover = notSent, nil
	switch {
	case it.live == nil:
		it.action = Create
	case it.runsToEnd() && (it.namesakes == nil || p.protection(it) == ""):
		it.action = Replace
	default:
		it.action = Change
	}
	return nil
}

func (p *Plan) discardHook(ctx context.Context, it *item, policy string) error {
	if it.live == nil || !slices.Contains(it.hook.deletePolicy, policy) || p.protection(it) != "" {
		return nil
	}
	if p.byID[it.identity()].hook == nil { // the name is a regular object's too
		return nil
	}
	// Its outcome is what stays on show.
	if err := p.removeNow(ctx, it, func() {}); !apierrors.IsConflict(err) {
		return err
	}
	return nil // a namesake has replaced it
}
