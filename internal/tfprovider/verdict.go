package tfprovider

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema"
)

// configurationFile marks the positions that lie in a data block, and not in a CRD or a file of rules.
const configurationFile = "<configuration>"

// check gives the server's verdict, less whatever unknown values could change.
func (d *draft) check(ctx context.Context) (problems []*tfprotov6.Diagnostic) {
	if d.unknown != nil && d.entry == nil {
		return nil
	}
	// There is no source text here, so a position's line is an index into paths.
	var mutex sync.Mutex
	paths := [][]any{nil}
	d.object.SetLocator(func(path []any) diag.Position {
		mutex.Lock()
		defer mutex.Unlock()
		paths = append(paths, slices.Clone(path))
		return diag.Position{File: configurationFile, Line: len(paths) - 1}
	})
	findings := d.settings.Filter(d.checkerFor(d.entry).Check(ctx, []*manifest.Object{d.object}, nil).Findings)
	if err := ctx.Err(); err != nil {
		return failure("The check was stopped", err)
	}
	// Under oneOf and its like, the server reports on the branch that fits best.
	guessed := slices.ContainsFunc(findings, func(f diag.Finding) bool { return strings.Contains(f.Message, " validate ") })
	for _, finding := range findings {
		var path []any
		if finding.File == configurationFile {
			path = paths[finding.Line]
		}
		if d.unknown != nil && (guessed && finding.Rule != shape.UnknownField || !d.certain(path, finding)) {
			continue
		}
		if finding.Rule == check.RuleUnknownKind && d.entry == nil {
			if allow := d.config.GetAttr(terraform.AllowUnknownKind); !allow.IsKnown() || !allow.IsNull() && allow.True() {
				continue
			}
			finding.Fix = "put its CRD under ./" + terraform.CRDDirectory + " or in DAVIT_CRDS, or set " + terraform.AllowUnknownKind + " = true"
		}
		if finding.Rule == "policy-limit" {
			// The policy that lifts the limit would be in another data source.
			finding.Severity, finding.Fix = diag.Warning, "apply it with a NestedProvisioningPolicy that allows this"
		}
		problems = append(problems, d.attach(path, finding))
	}
	return problems
}

// certain reports whether an error stands whatever the unknown values turn out
// to be: it is about a known value, by a rule that looks at nothing else.
func (d *draft) certain(path []any, finding diag.Finding) bool {
	overlaps := func(unknown []any) bool {
		shared := min(len(path), len(unknown))
		return slices.Equal(path[:shared], unknown[:shared])
	}
	if finding.Severity != diag.Error || slices.ContainsFunc(d.unknown, overlaps) {
		return false
	}
	says := func(words string) bool { return words != "" && strings.Contains(finding.Message, words) }
	t, value := follow(d.entry.Kind.Root, d.object.Content, path)
	switch text, isText := value.(string); {
	case finding.Rule == shape.UnknownField, finding.Rule == shape.WrongType:
		return true
	case finding.Rule == "unsupported-value":
		// Kubernetes also says this of values that only a sibling rules out.
		return isText && text != "" && t.Enum != nil && !slices.Contains(t.Enum, value)
	case d.entry.Kind.Builtin:
		return says("regex used for validation") || says("must be between 1 and 65535") || says("must be greater than or equal to 0")
	}
	return says(" in body ") || slices.ContainsFunc(t.Rules, func(r schema.Rule) bool { return says(r.Message) || says(r.Expression) })
}

// follow returns the type and the value at a path that exists in value.
func follow(t *schema.Type, value any, path []any) (*schema.Type, any) {
	for _, step := range path {
		name, isKey := step.(string)
		if entries, isMap := value.(map[string]any); isMap && isKey {
			value = entries[name]
		} else if items, isList := value.([]any); isList && !isKey {
			value = items[step.(int)]
		}
		if field := t.Field(name); field != nil {
			t = field.Type
		} else {
			t = cmp.Or(t.Elem, &schema.Type{})
		}
	}
	return t, value
}

// checkDefinition warns, once, of what a server would refuse in the kind's CRD.
// It is too slow to do for the CRDs that are not used.
func (d *draft) checkDefinition(ctx context.Context) (problems []*tfprotov6.Diagnostic) {
	if d.entry == nil || d.entry.CRD == nil {
		return nil
	}
	if _, done := d.reviewed.LoadOrStore(d.entry.CRD, true); done {
		return nil
	}
	_, findings := d.checker.CheckOne(ctx, d.entry.CRD, nil)
	for _, finding := range findings {
		if finding.Severity == diag.Error {
			finding.Severity = diag.Warning
			problems = append(problems, diagnostic("The API server would refuse this CRD", finding))
		}
	}
	return problems
}
