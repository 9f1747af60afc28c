package deploy

import (
	"context"
	"encoding/json"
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

// learnSecrets takes in the cluster's values beside the bundle's, since one that
// is being rotated or dropped may still stand in other objects and in logs.
func (p *Plan) learnSecrets(context.Context) error {
	var values []string
	for _, object := range p.secrets.bundle {
		values = append(values, object.SecretValues()...)
	}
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
	redact := remembering(secret.NewRedactor(long...).Redact)
	for i, f := range findings {
		findings[i].Message, findings[i].Fix, findings[i].Excerpt = redact(f.Message), redact(f.Fix), redact(f.Excerpt)
	}
	return findings
}

// liveRedactor knows the secret values of an item as it was last read.
func liveRedactor(it *item) *secret.Redactor {
	return secret.NewRedactor(secret.Values(it.live.Object)...)
}

// statusOf is the live status as JSON. A built-in kind has free text only in its messages.
func (p *Plan) statusOf(it *item) []byte {
	if it.live.Object["status"] == nil {
		return nil
	}
	custom := it.stage() == customResources
	status, _ := json.Marshal(mapScalars(it.live.Object["status"], func(key string, value any) any { // it was decoded from JSON
		if text, ok := value.(string); ok && (custom || key == "message") {
			return p.redact(text)
		}
		return value
	}))
	return status
}

// mapScalars copies a JSON value, passing each scalar through change with the key that it stands under.
func mapScalars(value any, change func(key string, value any) any) any {
	var walk func(string, any) any
	walk = func(key string, value any) any {
		switch value := value.(type) {
		case nil:
			return nil
		case []any:
			copied := make([]any, len(value))
			for i, element := range value {
				copied[i] = walk(key, element)
			}
			return copied
		case map[string]any:
			copied := make(map[string]any, len(value))
			for key, element := range value {
				copied[key] = walk(key, element)
			}
			return copied
		}
		return change(key, value)
	}
	return walk("", value)
}

// remembering spares a search for every secret in each of the many texts that repeat. It is for one goroutine.
func remembering(redact func(string) string) func(string) string {
	known := map[string]string{}
	return func(text string) string {
		if _, ok := known[text]; !ok {
			known[text] = redact(text)
		}
		return known[text]
	}
}
