package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/lint"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/readiness"
)

// verdict is what the offline check made of one object.
type verdict struct {
	check.Opinion
	// foreign means that the cluster's version is not one that we link.
	foreign bool
}

// trusted reports whether a dry run would add nothing.
func (v verdict) trusted() bool { return v.Verdict == check.Valid && !v.foreign }

// accepted is what stands once the server has accepted the object.
func (v verdict) accepted() []diag.Finding {
	warnings := slices.DeleteFunc(slices.Clone(v.Server), func(f diag.Finding) bool {
		return f.Severity == diag.Error || f.Rule == check.RuleUnknownKind || v.foreign
	})
	return append(warnings, v.Beyond...)
}

// refuses reports whether the check found what the cluster's own server would refuse.
func (v verdict) refuses() bool { return v.Verdict == check.Invalid && !v.foreign }

// malformed reports whether the check found more than missing fields, which the live object may have.
func (v verdict) malformed() bool {
	return slices.ContainsFunc(v.Server, func(f diag.Finding) bool { return f.Severity == diag.Error && f.Rule != "required" })
}

// undisputed is what stands when the server is not asked.
func (v verdict) undisputed() []diag.Finding {
	if v.refuses() {
		return slices.Concat(v.Server, v.Beyond)
	}
	return v.accepted()
}

func (p *Plan) newChecker(crds []*manifest.Object) (checker *check.Checker, foreign bool, err error) {
	options := check.Options{CRDs: crds, Namespace: p.options.Namespace, AllowUnknownKinds: true, RuleFiles: p.options.Wait.RuleFiles}
	if foreign = !check.Supports(p.client.Minor()); !foreign {
		options.KubeVersion = p.client.Minor()
	}
	checker, err = check.New(options)
	return checker, foreign, err
}

// checkOffline judges what is to be written, at the cluster's version and with its CRDs.
func (p *Plan) checkOffline(ctx context.Context) (map[*item]verdict, error) {
	// Our own kinds have rules that span objects, so all of them are shown.
	items := where(p.items, func(it *item) bool { return it.writes() || it.Group == provisionGroup })
	if len(items) == 0 {
		return nil, nil
	}
	crds, err := p.definitionsOf(ctx, items)
	if err != nil {
		return nil, err
	}
	checker, foreign, err := p.newChecker(crds)
	if err != nil {
		return nil, err
	}
	objects, old := make([]*manifest.Object, len(items)), make([]map[string]any, len(items))
	for i, it := range items {
		objects[i] = it.source
		// A built-in kind's update rules are left to the dry run, which sees the merged object.
		if it.live != nil && it.served && it.stage() == customResources {
			old[i] = it.live.Object
		}
	}
	opinions, spanning := checker.CheckApart(ctx, objects, old)
	p.report(spanning...)
	verdicts := make(map[*item]verdict, len(items))
	for i, it := range items {
		verdicts[it] = verdict{opinions[i], foreign}
	}
	return verdicts, ctx.Err()
}

// definitionsOf returns the CRDs of the items' kinds: the bundle's, or else the cluster's where they may be read.
func (p *Plan) definitionsOf(ctx context.Context, items []*item) ([]*manifest.Object, error) {
	var crds []*manifest.Object
	names, seen := map[string]bool{}, map[*item]bool{}
	for _, it := range items {
		if crd := p.definition(it); crd == nil && it.stage() == customResources {
			names[it.GroupResource().String()] = true
		} else if crd != nil && !seen[crd] {
			crds, seen[crd] = append(crds, crd.source), true
		}
	}
	err := each(ctx, slices.Collect(maps.Keys(names)), func(name string) error {
		crd, err := p.client.Get(ctx, cluster.Address{Resource: cluster.CRDs, Name: name})
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("read the definition of %s: %w", name, err)
		} else if crd != nil {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			crds = append(crds, manifest.New(substance(crd.Object), diag.Position{File: "the cluster's " + name}))
		}
		return nil
	})
	return crds, err
}

// reportUnknown refuses objects whose kind neither the cluster nor the bundle defines.
func (p *Plan) reportUnknown(ctx context.Context, objects []*manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	checker, _, err := p.newChecker(nil)
	if err != nil {
		return err
	}
	// The check knows what replaced a removed API.
	for _, object := range objects {
		if verdict, findings := checker.CheckOne(ctx, object, nil); verdict == check.Invalid {
			p.report(findings...)
			continue
		}
		finding := object.Finding(diag.Error, "kind", "unknown-kind", fmt.Sprintf("the cluster has no kind %s in %s", object.Kind(), object.APIVersion()))
		switch {
		case readiness.Own(object.GVK().Group):
			finding.Fix = "run 'davit serve' on this cluster"
		case p.options.Throwaway:
			finding.Fix = "give its CustomResourceDefinition with --crds, or add that to the bundle"
		default:
			finding.Fix = "install its CustomResourceDefinition, or add that to the bundle"
		}
		p.report(finding)
	}
	return nil
}

func (p *Plan) lint(context.Context) error {
	if !p.options.Lint {
		return nil
	}
	var objects []*manifest.Object
	for _, it := range where(p.items, p.leads) {
		objects = append(objects, it.source)
	}
	p.report(lint.Check(objects, cmp.Or(p.options.Namespace, p.client.Namespace))...)
	return nil
}
