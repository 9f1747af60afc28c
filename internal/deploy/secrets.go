package deploy

import (
	"context"
	"slices"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/secret"
)

// shortestInFindings keeps a secret such as "1" from blanking the numbers in findings about other objects.
const shortestInFindings = 6

// secrets is what a plan must not show.
type secrets struct {
	bundle   []*manifest.Object
	values   []string
	redactor *secret.Redactor
}

// Redactor hides the secret values of objects in any text.
func Redactor(objects []*manifest.Object) func(string) string {
	return secret.NewRedactor(secretValues(objects)...).Redact
}

func secretValues(objects []*manifest.Object) (values []string) {
	for _, object := range objects {
		values = append(values, object.SecretValues()...)
	}
	return values
}

// learnSecrets takes in the cluster's values beside the bundle's, since one that
// is being rotated or dropped may still stand in other objects and in logs.
func (p *Plan) learnSecrets(context.Context) error {
	values := secretValues(p.secrets.bundle)
	for _, it := range slices.Concat(p.items, p.dropped) {
		if it.live != nil {
			values = append(values, secret.Values(it.live.Object)...)
		}
	}
	slices.Sort(values)
	p.secrets.values = slices.Compact(values)
	p.secrets.redactor = secret.NewRedactor(p.secrets.values...)
	if p.options.Wait.Redact == nil {
		p.options.Wait.Redact = p.redact
	}
	return nil
}

func (p *Plan) redact(text string) string { return p.secrets.redactor.Redact(text) }

// blankFindings hides other objects' secrets. A finding comes with its own object's already hidden.
func (s *secrets) blankFindings(findings []diag.Finding) []diag.Finding {
	if len(findings) == 0 {
		return findings
	}
	long := slices.DeleteFunc(slices.Clone(s.values), func(value string) bool { return len(value) < shortestInFindings })
	redact := secret.NewRedactor(long...).Redact
	for i, f := range findings {
		findings[i].Message, findings[i].Fix, findings[i].Excerpt = redact(f.Message), redact(f.Fix), redact(f.Excerpt)
	}
	return findings
}

// liveRedactor knows the secret values of an item as it was last read.
func liveRedactor(it *item) *secret.Redactor {
	return secret.NewRedactor(secret.Values(it.live.Object)...)
}
