package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/secret"
)

// placer turns one object's faults into findings. What it learns of the object
// is kept, since an object may have thousands of them.
type placer struct {
	object   *manifest.Object
	redactor func() *secret.Redactor
	// holders lists, below a place, the nearest places that have a text as key or value.
	holders map[string]map[string][]shape.Path
}

func newPlacer(object *manifest.Object) *placer {
	return &placer{
		object: object, holders: map[string]map[string][]shape.Path{},
		redactor: sync.OnceValue(func() *secret.Redactor { return secret.NewRedactor(object.SecretValues()...) }),
	}
}

// place finds what the user wrote that a fault is about. The server names
// fields of its internal types, and often a whole map where one entry is wrong.
func (p *placer) place(f fault) shape.Path {
	if f.at != nil {
		return f.at
	}
	var best shape.Path
	var value any
	rest := f.field
	for i, field := range spellings(p.object.Content, f.field) {
		if path, found, left := resolve(p.object.Content, field); i == 0 || len(left) < len(rest) {
			best, value, rest = path, found, left
		}
	}
	bad, key := textOf(f.bad), best.Exact()
	if bad == "" || f.rule == "required" {
		return best
	}
	if p.holders[key] == nil {
		p.holders[key] = holders(value, best)
	}
	if below := p.holders[key][bad]; len(below) == 1 || len(below) > 1 && rest == "" && len(below[0]) == len(best)+1 {
		return below[0]
	}
	return best
}

// spellings lists where a field of an internal type may be in the manifest.
func spellings(content map[string]any, field string) []string {
	fields := []string{field}
	alias := func(internal, written string) {
		if strings.Contains(field, internal) {
			fields = append(fields, strings.Replace(field, internal, written, 1))
		}
	}
	switch content["kind"] {
	case "CustomResourceDefinition":
		// What all versions share moves to the top.
		alias("spec.validation", "spec.versions[0].schema")
		for _, name := range []string{"subresources", "additionalPrinterColumns", "selectableFields"} {
			alias("spec."+name, "spec.versions[0]."+name)
		}
		alias("spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig")
		alias("spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions")
	case "Secret":
		alias("data", "stringData")
	case "Service":
		alias("spec.clusterIPs[0]", "spec.clusterIP")
	case "HorizontalPodAutoscaler":
		alias("spec.metrics[0].resource.target.averageUtilization", "spec.targetCPUUtilizationPercentage")
	default:
		alias("spec.securityContext.host", "spec.host")
		alias("spec.serviceAccountName", "spec.serviceAccount")
		alias("spec.template.labels", "spec.template.metadata.labels")
		alias("spec.template.annotations", "spec.template.metadata.annotations")
	}
	return fields
}

// resolve follows field as far as it exists, and returns the rest of it.
func resolve(content map[string]any, field string) (path shape.Path, value any, rest string) {
	value, rest = content, field
	for rest != "" {
		switch parent := value.(type) {
		case []any:
			digits, after, _ := strings.Cut(strings.TrimPrefix(rest, "["), "]")
			i, err := strconv.Atoi(digits)
			if err != nil || i < 0 || i >= len(parent) {
				return path, value, rest
			}
			path, value, rest = append(path, shape.Step{Index: i}), parent[i], after
		case map[string]any:
			key, after, ok := leadingKey(parent, rest)
			if !ok {
				return path, value, rest
			}
			path, value, rest = path.Child(key), parent[key], after
		default:
			return path, value, rest
		}
	}
	return path, value, ""
}

// leadingKey returns the longest key of entries that field begins with. Keys may hold dots and brackets.
func leadingKey(entries map[string]any, field string) (key, rest string, ok bool) {
	bracketed := field[0] == '['
	if bracketed || field[0] == '.' {
		field = field[1:]
	}
	for end := len(field); end >= 0; end-- {
		if bracketed && (end == len(field) || field[end] != ']') || !bracketed && end < len(field) && field[end] != '.' && field[end] != '[' {
			continue
		}
		if _, has := entries[field[:end]]; has && bracketed {
			return field[:end], field[end+1:], true
		} else if has {
			return field[:end], field[end:], true
		}
	}
	// Some of the server's paths differ from the field in case, as in "iscsi.IQN".
	end := strings.IndexAny(field+".", ".[")
	for key := range entries {
		if !bracketed && strings.EqualFold(key, field[:end]) {
			return key, field[end:], true
		}
	}
	return "", "", false
}

// holders indexes the keys and texts in the first few levels below value.
func holders(value any, path shape.Path) map[string][]shape.Path {
	found := map[string][]shape.Path{}
	note := func(text string, at shape.Path) {
		if others := found[text]; len(others) == 0 || len(at) < len(others[0]) {
			found[text] = []shape.Path{at}
		} else if len(at) == len(others[0]) {
			found[text] = append(others, at)
		}
	}
	var visit func(value any, at shape.Path)
	visit = func(value any, at shape.Path) {
		if len(at) > len(path)+4 {
			return
		}
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				note(key, at.Child(key))
				visit(value[key], at.Child(key))
			}
		case []any:
			for i, item := range value {
				visit(item, append(slices.Clip(at), shape.Step{Index: i}))
			}
		case string, int64:
			note(fmt.Sprint(value), at)
		}
	}
	visit(value, path)
	return found
}

// textOf returns a value of any string type, or "".
func textOf(value any) string {
	if v := reflect.Indirect(reflect.ValueOf(value)); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}
