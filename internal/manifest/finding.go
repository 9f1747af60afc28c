package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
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
	path, _ := fieldPath(o.Content, field)
	return o.place(path).Position
}

// Finding describes a problem with a field. It adds the place, the source line
// and the cure for YAML's traps, and hides secret values.
func (o *Object) Finding(severity diag.Severity, field, rule, message string) diag.Finding {
	path, exact := fieldPath(o.Content, field)
	at := o.place(path)
	hidden := o.secrets()
	finding := diag.Finding{
		Severity: severity, Position: at.Position, Object: o.String(),
		Field: o.ShownField(field), Rule: rule, Message: hidden.Redact(message),
	}
	if at.source != nil {
		finding.Excerpt = at.source.excerpt(at.Line, at.Column)
	}
	if exact && at.value != nil {
		value, _ := valueAt(o.Content, path)
		finding.Fix = trapFix(at, value, message, o.sops != nil || slices.ContainsFunc(hidden.paths, func(p secret.Path) bool { return hasPrefix(path, p) }))
	}
	return finding
}

// ShownField returns a field's name without any key that is really part of a secret value.
func (o *Object) ShownField(field string) string { return o.secrets().keys.Redact(field) }

// hiding is what an object's findings must not show. It is kept, since a Secret may have a finding for each of many keys.
type hiding struct {
	*secret.Redactor
	keys    *secret.Redactor
	paths   []secret.Path
	content map[string]any
}

func (o *Object) secrets() *hiding {
	h, _ := o.hiding.Load().(*hiding)
	if h == nil || reflect.ValueOf(h.content).UnsafePointer() != reflect.ValueOf(o.Content).UnsafePointer() {
		h = &hiding{secret.NewRedactor(o.SecretValues()...), secret.NewRedactor(secret.StrayKeys(o.Content)...), secret.Paths(o.Content), o.Content}
		o.hiding.Store(h)
	}
	return h
}

func hasPrefix(path, prefix []any) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// trapFix spots a fault that comes from how YAML reads bare text.
func trapFix(at place, value any, message string, isSecret bool) string {
	if at.key != nil && at.key.Alias == nil && document.KeyName(at.key) != at.key.Value {
		return fmt.Sprintf("quote `%s`, which YAML reads as the key `%s`", at.key.Value, document.KeyName(at.key))
	}
	text := at.value.Value
	if at.value.Kind != yaml.ScalarNode {
		return ""
	}
	wantsString := strings.Contains(message, "string")
	switch value := value.(type) {
	case bool, int64, float64:
		number, _ := value.(int64)
		switch {
		case at.value.Style != 0:
		case wantsString && isSecret:
			return "quote the value"
		case wantsString && scalarText(value) != text:
			return fmt.Sprintf("quote `%s`, which YAML reads as %s", text, scalarText(value))
		case wantsString:
			return fmt.Sprintf("quote `%s`", text)
		case number > 0o777 && number <= 777 && strings.Contains(message, "0777") && !strings.ContainsAny(text, "89"):
			return fmt.Sprintf("write `0%s`, since a mode without the zero is read as decimal", text)
		}
	case string:
		_, notNumber := strconv.ParseInt(value, 10, 64)
		wantsNumber := notNumber == nil && mentions(message, "numeric", "integer", "int32", "int64", "number", "one letter")
		wantsBool := (value == "true" || value == "false") && strings.Contains(message, "bool")
		if (wantsNumber || wantsBool) && !isSecret && at.value.Style != 0 {
			return fmt.Sprintf("remove the quotes around `%s`", text)
		}
	}
	return ""
}

func mentions(message string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
}
