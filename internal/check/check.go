// Package check gives the verdict that an API server would give to a strict
// server-side apply, offline, by running Kubernetes' own defaulting and validation.
package check

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/version"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
	"davit.dev/davit/internal/rules"
)

// Verdict is what became of one object.
type Verdict = report.Verdict

// The verdicts.
const (
	Valid     = report.Valid
	Invalid   = report.Invalid
	Unchecked = report.Unchecked
)

// Rules that callers tell apart.
const (
	// RuleImmutable marks an error that the object would not have as a new one.
	RuleImmutable = "immutable"
	// RuleUnknownKind marks the finding of an Unchecked object.
	RuleUnknownKind = "unknown-kind"
)

// Options describe the server that a Checker stands for.
type Options struct {
	// KubeVersion is such as "1.34" or "v1.34.3"; empty means Newest.
	KubeVersion string
	// CRDs define custom kinds. Other objects are passed over, and of two that
	// define one kind the later wins. Each is compiled on first use.
	CRDs []*manifest.Object
	// Namespace is that of objects that name none; empty means "default".
	Namespace string
	// AllowUnknownKinds makes an Unchecked object's finding a warning.
	AllowUnknownKinds bool
	// FieldManager is who applies, which decides the fields of an old object
	// that an update removes; empty means "davit".
	FieldManager string
	// RuleFiles are users' files of operator rules.
	RuleFiles []string
}

// Checker judges objects. It is safe for concurrent use, and never changes its input.
type Checker struct {
	options     Options
	version     *version.Version
	definitions definitions
	operators   *rules.Set
}

// Result holds a verdict for each object, by index, and all findings in a stable order.
type Result struct {
	Verdicts []Verdict
	Findings []diag.Finding
}

// New returns a Checker. Checkers for different versions may be used side by side.
func New(options Options) (*Checker, error) {
	options.Namespace = cmp.Or(options.Namespace, "default")
	options.FieldManager = cmp.Or(options.FieldManager, "davit")
	target, err := parseVersion(cmp.Or(options.KubeVersion, Newest))
	if err != nil {
		return nil, err
	}
	operators, err := rules.Load(options.RuleFiles...)
	if err != nil {
		return nil, err
	}
	checker := &Checker{options: options, version: target, operators: operators}
	return checker.With(options.CRDs), nil
}

// Check judges a bundle on all cores. CRDs in it define its kinds. old may be
// nil; otherwise it returns the object that one replaces, live or as a
// manifest, or nil for a new one, and may be called concurrently. Objects not
// reached before ctx ends are Unchecked.
func (c *Checker) Check(ctx context.Context, objects []*manifest.Object, old func(*manifest.Object) map[string]any) Result {
	c = c.With(objects)
	verdicts := slices.Repeat([]Verdict{Unchecked}, len(objects))
	findings := make([][]diag.Finding, len(objects))
	onAllCores(ctx, len(objects), func(i int) {
		var previous map[string]any
		if old != nil {
			previous = old(objects[i])
		}
		verdicts[i], findings[i] = c.CheckOne(ctx, objects[i], previous)
	})
	together, failed := c.checkTogether(objects), map[string]bool{}
	for _, finding := range together {
		failed[finding.Object] = failed[finding.Object] || finding.Severity == diag.Error
	}
	for i, object := range objects {
		if len(failed) > 0 && isProvisioning(object) && failed[object.String()] {
			verdicts[i] = Invalid
		}
	}
	return Result{Verdicts: verdicts, Findings: diag.Sort(append(slices.Concat(findings...), together...))}
}

func onAllCores(ctx context.Context, count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), count) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < count && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				work(i)
			}
		})
	}
	workers.Wait()
}

// CheckOne judges an object alone, for callers that stream: as a new one if
// old is nil. Rules over a whole bundle are left to Check.
func (c *Checker) CheckOne(ctx context.Context, object *manifest.Object, old map[string]any) (Verdict, []diag.Finding) {
	verdict, findings := c.asServer(ctx, object, old)
	if verdict == Unchecked {
		return verdict, findings
	}
	if findings = append(findings, c.beyondServer(object, old)...); diag.HasErrors(findings) {
		return Invalid, findings
	}
	return verdict, findings
}

// asServer gives the API server's answer alone.
func (c *Checker) asServer(ctx context.Context, object *manifest.Object, old map[string]any) (Verdict, []diag.Finding) {
	defer emulate(c.version)()
	kind, refusal := c.kindOf(object.GVK())
	if strings.Count(object.APIVersion(), "/") > 1 {
		refusal = notServed("unserved-api", "", "must be GROUP/VERSION, with one slash")
	}
	if kind == nil {
		return refusal.verdict, []diag.Finding{newPlacer(object).finding(refusal.fault)}
	}
	var findings []diag.Finding
	if faults := c.judge(ctx, kind, object, old); len(faults) > 0 {
		placer := newPlacer(object)
		for _, fault := range faults {
			if ctx.Err() != nil {
				return Unchecked, nil
			} else if !object.Encrypted || placer.structural(fault) {
				findings = append(findings, placer.finding(fault))
			}
		}
	}
	if diag.HasErrors(findings) {
		return Invalid, findings
	}
	return Valid, findings
}
