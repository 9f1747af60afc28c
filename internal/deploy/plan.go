// Package deploy decides what a bundle would change in a cluster, then applies
// it, waits for it and prunes, reporting each step as an event.
package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/wait"
)

// OwnerAnnotation names, on an object, the release that it belongs to.
const OwnerAnnotation = "davit.dev/release"

// Options say how a bundle is deployed.
type Options struct {
	// Namespace is for objects that name none.
	Namespace string
	// Owner marks the objects as one release's. Without it nothing is pruned.
	Owner string
	// Previous is the owner's inventory.
	Previous []release.Entry
	// Installed says that an earlier run succeeded, so that hooks see an upgrade.
	Installed bool
	// SameBundle says that the last run had this very bundle, so that its hooks do not run twice.
	SameBundle bool
	// Settled says, besides, that the run succeeded, so that any difference is drift.
	Settled bool
	// Rollback runs no hook and no Job.
	Rollback bool

	// Adopt takes objects from Helm. Force takes objects and fields from anyone.
	Adopt, Force bool
	// Recreate replaces objects that cannot be changed in place.
	Recreate bool
	// DeleteKept lets data and objects marked to be kept be deleted.
	DeleteKept bool
	// Preview tries every write as a dry run, and keeps what Changes needs.
	Preview bool
	// Lint adds the warnings that span objects.
	Lint bool
	// SkipAccessCheck spares the requests that look for missing permissions ahead of the writes.
	SkipAccessCheck bool
	// Throwaway says that the cluster was started for this run, so that only --crds can give it a kind.
	Throwaway bool
	// NoWait ends the run once everything is written.
	NoWait bool
	// Absent, if set, may say in place of a read that an object does not exist, and vouches that Namespace does.
	// Where it was wrong the object is left as it is, and Apply returns the server's conflict: plan again.
	Absent func(cluster.Address) bool

	Tracker *wait.Tracker
	Wait    wait.Options
	// Emit receives events, one at a time. Note receives remarks for a person. Either may be nil.
	Emit func(*orchestration.Event)
	Note func(string)
}

// Plan is what one run will do. Call Apply, Wait and Prune in that order.
type Plan struct {
	// Warnings are the findings that do not stop the run.
	Warnings []diag.Finding

	client  *cluster.Client
	options Options
	items   []*item // in the order of applying
	dropped []*item
	// unreachable are dropped objects whose aggregated API is down.
	unreachable []release.Entry
	byID        map[identity]*item
	previous    map[identity]release.Entry
	secrets     secrets
	// pending holds the kinds of which some object is not yet as the bundle has it.
	pending map[schema.GroupKind]bool
	// autoscaled holds the workloads that an autoscaler in the bundle targets, and unscaled those that a dropped one does.
	autoscaled, unscaled map[identity]bool

	began time.Time
	// namespaces holds those that have been read, with nil for one that does not exist.
	namespaces map[string]*unstructured.Unstructured
	// mayDoAll says, once rightsAsked, that the user has every right.
	rightsAsked, mayDoAll bool

	mutex    sync.Mutex // guards findings, noted, namespaces and the callbacks
	findings []diag.Finding
	noted    map[string]bool
}

// RefusedError says why nothing was written.
type RefusedError struct{ Findings []diag.Finding }

func (e *RefusedError) errors() []diag.Finding {
	return slices.DeleteFunc(slices.Clone(e.Findings), func(f diag.Finding) bool { return f.Severity != diag.Error })
}

func (e *RefusedError) Error() string {
	errs := e.errors()
	if len(errs) > 1 {
		return fmt.Sprintf("%s (and %d more)", errs[0].Error(), len(errs)-1)
	}
	return errs[0].Error()
}

// NewPlan checks the objects, compares them with the cluster and decides what
// to do, writing nothing. With no objects, the plan deletes Options.Previous.
func NewPlan(ctx context.Context, client *cluster.Client, objects []*manifest.Object, options Options) (*Plan, error) {
	p := &Plan{client: client, options: options, began: time.Now(), namespaces: map[string]*unstructured.Unstructured{}, noted: map[string]bool{}}
	resolve := func(ctx context.Context) error { return p.resolve(ctx, objects) }
	err := inOrder(ctx, resolve, p.findDropped, together(p.readLive, p.askAhead, p.lint), p.learnSecrets, p.decide, p.judgeDropped)
	if err != nil {
		return nil, err
	}
	p.findings = diag.Sort(p.secrets.blankFindings(p.findings))
	if diag.HasErrors(p.findings) {
		return nil, &RefusedError{p.findings}
	}
	p.Warnings = p.findings
	return p, p.checkAccess(ctx)
}

// Writes reports whether the plan would write or delete anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.items, (*item).writes) || len(p.Removals()) > 0
}

// Removals names the objects that the plan would prune.
func (p *Plan) Removals() []string {
	var names []string
	for _, it := range p.dropped {
		if it.action == Prune {
			names = append(names, it.String())
		}
	}
	return names
}

// Spared counts the owner's objects that the bundle still has. Hooks, which come and go, do not count.
func (p *Plan) Spared() int {
	return len(where(p.items, func(it *item) bool { return it.hook == nil && p.previous[it.identity()].Name != "" }))
}

// Inventory lists what the owner has in the cluster, or is about to have.
// Store it before Apply, so that a killed run leaves no orphan, and after each step.
func (p *Plan) Inventory() []release.Entry {
	var entries []release.Entry
	for _, it := range where(p.items, p.leads) {
		entries = append(entries, it.sharedEntry())
	}
	for _, it := range p.dropped {
		if it.action != "" && (it.action != Prune || it.progress != settled) {
			entries = append(entries, it.entry)
		}
	}
	return append(entries, p.unreachable...)
}

func (p *Plan) report(findings ...diag.Finding) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.findings = append(p.findings, findings...)
}
