package manifest

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/secret"
)

// origin finds where a path into an object's content was written.
type origin interface {
	locate(o *Object, path []any) place
}

// place is where a field, or the nearest parent that exists, was written.
type place struct {
	diag.Position
	source *source
	// key and value are set only where the field itself was found. A list item has no key.
	key, value *yaml.Node
}

// Locator finds a field in a source that this package cannot parse.
type Locator func(path []any) diag.Position

func (l Locator) locate(_ *Object, path []any) place { return place{Position: l(path)} }

// SetLocator makes findings use locate, which gets a path of keys (string) and indexes (int).
func (o *Object) SetLocator(locate Locator) { o.origin = locate }

func (o *Object) place(path []any) place {
	if o.origin != nil {
		if found := o.origin.locate(o, path); found.File != "" {
			return found
		}
	}
	return place{Position: o.Position}
}

// Locate returns where a field, spelt as the server spells it, was written:
// its key, or that of the nearest parent that exists.
func (o *Object) Locate(field string) diag.Position {
	path, _, _ := o.Resolve(field)
	return o.place(path).Position
}

// Finding describes a problem with a field. It adds the place, the source line
// and the cure for YAML's traps, and hides secret values.
func (o *Object) Finding(severity diag.Severity, field, rule, message string) diag.Finding {
	path, value, rest := o.Resolve(field)
	at := o.place(path)
	hidden := o.secrets()
	finding := diag.Finding{
		Severity: severity, Position: at.Position, Object: o.String(),
		Field: o.ShownField(field), Rule: rule, Message: hidden.Redact(message),
	}
	if built, ok := o.origin.(*kustomized); ok {
		finding.Message = built.sources.copied.Redact(finding.Message)
	}
	if at.source != nil {
		finding.Excerpt = at.source.excerpt(at.Line, at.Column)
	}
	if rest == "" && at.value != nil {
		finding.Fix = trapFix(at, value, message, o.sops != nil || hidden.covers(path))
	}
	return finding
}

// Redact hides the object's secret values in text.
func (o *Object) Redact(text string) string { return o.secrets().Redact(text) }

// ShownField returns a field's name without any key that is really part of a secret value.
func (o *Object) ShownField(field string) string { return o.secrets().keys.Redact(field) }

// hiding is what an object's findings must not show. It is kept, since a Secret may have a finding for each of many keys.
type hiding struct {
	*secret.Redactor
	keys    *secret.Redactor
	paths   map[string]bool // by pathKey
	content map[string]any
}

func (o *Object) secrets() *hiding {
	h, _ := o.hiding.Load().(*hiding)
	if h == nil || reflect.ValueOf(h.content).UnsafePointer() != reflect.ValueOf(o.Content).UnsafePointer() {
		h = &hiding{
			Redactor: secret.NewRedactor(o.SecretValues()...), keys: secret.NewRedactor(secret.StrayKeys(o.Content)...),
			paths: map[string]bool{}, content: o.Content,
		}
		for _, path := range secret.Paths(o.Content) {
			h.paths[pathKey(path)] = true
		}
		o.hiding.Store(h)
	}
	return h
}

func pathKey(path []any) string { return fmt.Sprintf("%#v", path) }

// covers reports whether a path leads to a secret value, or into one.
func (h *hiding) covers(path []any) bool {
	for ; len(path) > 0 && len(h.paths) > 0; path = path[:len(path)-1] {
		if h.paths[pathKey(path)] {
			return true
		}
	}
	return false
}
