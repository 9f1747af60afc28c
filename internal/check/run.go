package check

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/lint"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
)

// Run checks input of any size as manifest.Stream reads it, keeping only
// references to the objects that it may need again.
type Run struct {
	against *Against
	lint    *lint.Collector

	mutex   sync.Mutex
	batches []*checkedBatch
	count   int
}

type checkedBatch struct {
	checker *Checker
	root    string
	order   int64
	objects []report.Object
	// findings are the reader's; verdicts' findings are in byObject.
	findings []diag.Finding
	byObject [][]diag.Finding
	crds     []*manifest.Object
	together []*manifest.Object
	customs  []custom
}

// custom is an object whose CRD may come later in the input.
type custom struct {
	batch *checkedBatch
	index int
	kind  schema.GroupKind
	ref   manifest.Ref
}

// NewRun starts a run. against may be nil.
func NewRun(against *Against, namespace string) *Run {
	return &Run{against: against, lint: lint.NewCollector(namespace)}
}

// Add checks a batch. Parts of a repository may differ in their checker. It is safe for concurrent use.
func (r *Run) Add(ctx context.Context, checker *Checker, batch manifest.Batch) {
	checked := &checkedBatch{
		checker: checker, root: batch.Root, order: batch.Order, findings: batch.Findings,
		objects: make([]report.Object, len(batch.Objects)), byObject: make([][]diag.Finding, len(batch.Objects)),
	}
	for i, object := range batch.Objects {
		checked.objects[i] = report.Object{
			File: object.Position.File, Line: object.Position.Line,
			APIVersion: object.APIVersion(), Kind: object.Kind(), Namespace: object.Namespace(), Name: object.Name(),
		}
		if _, ok := Defines(object); ok {
			checked.crds = append(checked.crds, object)
		}
		if gvk := object.GVK(); builtins()[gvk] == nil {
			checked.customs = append(checked.customs, custom{checked, i, gvk.GroupKind(), object.Ref()})
			if isProvisioning(object) {
				checked.together = append(checked.together, object)
			}
			if checker.definitionOf(gvk.GroupKind()) == nil {
				continue
			}
		}
		r.judge(ctx, checker, checked, i, object)
	}
	r.lint.Add(batch.Root, batch.Objects)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.batches, r.count = append(r.batches, checked), r.count+len(batch.Objects)
}

func (r *Run) judge(ctx context.Context, checker *Checker, batch *checkedBatch, i int, object *manifest.Object) {
	batch.objects[i].Verdict, batch.byObject[i] = checker.CheckOne(ctx, object, r.against.find(batch.root, object))
}

// Finish returns the objects in the order of the input, and the findings that adjust,
// given their bundle's root, lets through. An object with an error among them is invalid.
func (r *Run) Finish(ctx context.Context, adjust func(root string, findings []diag.Finding) []diag.Finding) (report.Result, error) {
	slices.SortFunc(r.batches, func(a, b *checkedBatch) int { return cmp.Compare(a.order, b.order) })
	r.judgeCustoms(ctx)
	result := report.Result{Objects: make([]report.Object, 0, r.count)}
	bundles := map[string][]*checkedBatch{}
	for _, batch := range r.batches {
		bundles[batch.root] = append(bundles[batch.root], batch)
		for i, findings := range batch.byObject {
			if len(findings) > 0 {
				findings = adjust(batch.root, findings)
			}
			if batch.objects[i].Verdict == Valid && diag.HasErrors(findings) {
				batch.objects[i].Verdict = Invalid
			}
			result.Findings = append(result.Findings, findings...)
		}
		result.Objects = append(result.Objects, batch.objects...)
	}
	var loose []diag.Finding
	for root, batches := range bundles {
		loose = append(loose, adjust(root, r.bundleFindings(root, batches))...)
	}
	blame(result.Objects, loose)
	result.Findings = diag.Sort(append(result.Findings, loose...))
	return result, ctx.Err()
}

// bundleFindings are the reader's and those that span objects. They name their object only in words.
func (r *Run) bundleFindings(root string, batches []*checkedBatch) []diag.Finding {
	findings := r.lint.Findings(root)
	var together []*manifest.Object
	for _, batch := range batches {
		findings, together = append(findings, batch.findings...), append(together, batch.together...)
	}
	return append(findings, batches[0].checker.checkTogether(together)...)
}

// judgeCustoms judges the objects that waited for a CRD, and again those whose
// CRD the input replaces. A bundle's own CRDs win over those of other bundles.
func (r *Run) judgeCustoms(ctx context.Context) {
	var all []*manifest.Object
	byRoot := map[string][]*manifest.Object{}
	for _, batch := range r.batches {
		all = append(all, batch.crds...)
		byRoot[batch.root] = append(byRoot[batch.root], batch.crds...)
	}
	type scope struct {
		checker *Checker
		root    string
	}
	withAll, withOwn := map[*Checker]*Checker{}, map[scope]*Checker{}
	var waiting []custom
	for _, batch := range r.batches {
		if withAll[batch.checker] == nil {
			withAll[batch.checker] = batch.checker.With(all)
		}
		key := scope{batch.checker, batch.root}
		if withOwn[key] == nil {
			withOwn[key] = withAll[batch.checker].With(byRoot[batch.root])
		}
		for _, c := range batch.customs {
			if batch.objects[c.index].Verdict == "" || withOwn[key].definitions[c.kind] != batch.checker.definitions[c.kind] {
				waiting = append(waiting, c)
			}
		}
	}
	onAllCores(ctx, len(waiting), func(i int) {
		c := waiting[i]
		r.judge(ctx, withOwn[scope{c.batch.checker, c.batch.root}], c.batch, c.index, c.ref.Object())
	})
}

// blame marks as invalid the object that each error names: of several with that
// name, the last that starts above it in its file.
func blame(objects []report.Object, findings []diag.Finding) {
	if !diag.HasErrors(findings) {
		return
	}
	type place struct{ name, file string }
	named := map[place][]*report.Object{}
	for i := range objects {
		for _, key := range []place{{objects[i].String(), objects[i].File}, {objects[i].String(), ""}} {
			named[key] = append(named[key], &objects[i])
		}
	}
	for _, finding := range findings {
		candidates := named[place{finding.Object, finding.File}]
		if candidates == nil {
			candidates = named[place{finding.Object, ""}]
		}
		if finding.Severity != diag.Error || candidates == nil {
			continue
		}
		below := sort.Search(len(candidates), func(i int) bool { return candidates[i].Line > finding.Line })
		candidates[max(below-1, 0)].Verdict = Invalid
	}
}
