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
	checker *Checker
	against *Against
	lint    *lint.Collector

	mutex   sync.Mutex
	batches []*checkedBatch
	count   int
}

type checkedBatch struct {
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
func (c *Checker) NewRun(against *Against, namespace string) *Run {
	return &Run{checker: c, against: against, lint: lint.NewCollector(namespace)}
}

// Add checks a batch. It is safe for concurrent use.
func (r *Run) Add(ctx context.Context, batch manifest.Batch) {
	checked := &checkedBatch{
		root: batch.Root, order: batch.Order, findings: batch.Findings,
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
			if r.checker.hasBundleRules(object) {
				checked.together = append(checked.together, object)
			}
			if r.checker.definitionOf(gvk.GroupKind()) == nil {
				continue
			}
		}
		r.judge(ctx, r.checker, checked, i, object)
	}
	r.lint.Add(batch.Root, batch.Objects)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.batches, r.count = append(r.batches, checked), r.count+len(batch.Objects)
}

func (r *Run) judge(ctx context.Context, checker *Checker, batch *checkedBatch, i int, object *manifest.Object) {
	verdict, findings := checker.CheckOne(ctx, object, r.against.find(batch.root, object))
	batch.objects[i].Verdict, batch.byObject[i] = string(verdict), findings
}

// Finish returns the objects in the order of the input, and the findings that
// adjust lets through. An object with an error among them is invalid.
func (r *Run) Finish(ctx context.Context, adjust func([]diag.Finding) []diag.Finding) (report.Result, error) {
	slices.SortFunc(r.batches, func(a, b *checkedBatch) int { return cmp.Compare(a.order, b.order) })
	r.judgeCustoms(ctx)
	result := report.Result{Objects: make([]report.Object, 0, r.count)}
	// Findings made elsewhere name their object only in words.
	loose, together := r.lint.Findings(), map[string][]*manifest.Object{}
	for _, batch := range r.batches {
		loose = append(loose, batch.findings...)
		together[batch.root] = append(together[batch.root], batch.together...)
		for i, findings := range batch.byObject {
			findings = adjust(findings)
			if batch.objects[i].Verdict == string(Valid) && diag.HasErrors(findings) {
				batch.objects[i].Verdict = string(Invalid)
			}
			result.Findings = append(result.Findings, findings...)
		}
		result.Objects = append(result.Objects, batch.objects...)
	}
	for _, objects := range together {
		loose = append(loose, r.checker.checkTogether(ctx, objects)...)
	}
	loose = adjust(loose)
	blame(result.Objects, loose)
	result.Findings = diag.Sort(append(result.Findings, loose...))
	return result, ctx.Err()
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
	shared, checkers := r.checker.With(all), map[string]*Checker{}
	for root, crds := range byRoot {
		checkers[root] = shared.With(crds)
	}
	var waiting []custom
	for _, batch := range r.batches {
		for _, c := range batch.customs {
			if batch.objects[c.index].Verdict == "" || shared.definitions[c.kind] != r.checker.definitions[c.kind] {
				waiting = append(waiting, c)
			}
		}
	}
	onAllCores(ctx, len(waiting), func(i int) {
		c := waiting[i]
		r.judge(ctx, checkers[c.batch.root], c.batch, c.index, c.ref.Object())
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
		candidates[max(below-1, 0)].Verdict = string(Invalid)
	}
}
