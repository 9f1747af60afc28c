package check

import (
	"context"
	"slices"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// rules are checks beyond the API server's. An error among their findings makes
// its object Invalid. They run concurrently, whatever the server's verdict, so
// they must bear values of any type; they must not call back into the package.
type rules struct {
	// Object, if set, sees each object of a known kind as it was written, and the
	// one it replaces or nil. Return at once for kinds of no interest.
	Object func(ctx context.Context, object *manifest.Object, old map[string]any) []diag.Finding
	// Bundle, if set, sees together a bundle's objects in the API group Group, if
	// there are any. Make its findings with their Finding method.
	Group  string
	Bundle func(ctx context.Context, objects []*manifest.Object) []diag.Finding
}

var extensions []func(Options) (rules, error)

// extend adds rules to every Checker. Call it from a file's init; setup runs in each New.
func extend(setup func(Options) (rules, error)) { extensions = append(extensions, setup) }

func (c *Checker) hasBundleRules(object *manifest.Object) bool {
	return slices.ContainsFunc(c.rules, func(r rules) bool { return r.Bundle != nil && r.Group == object.GVK().Group })
}

func (c *Checker) checkTogether(ctx context.Context, objects []*manifest.Object) (findings []diag.Finding) {
	for _, rules := range c.rules {
		if rules.Bundle == nil {
			continue
		}
		members := slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return o.GVK().Group != rules.Group })
		if len(members) > 0 {
			findings = append(findings, rules.Bundle(ctx, members)...)
		}
	}
	return findings
}
