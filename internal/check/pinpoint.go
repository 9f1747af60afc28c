package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/manifest"
)

// placer turns one object's faults into findings. What it learns of the object
// is kept, since an object may have thousands of them.
type placer struct {
	object *manifest.Object
	// holders lists, below a place, the nearest places that have a text as key or value.
	holders map[string]map[string][]shape.Path
}

func newPlacer(object *manifest.Object) *placer {
	return &placer{object: object, holders: map[string]map[string][]shape.Path{}}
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
		if path, found, left := resolve(p.object, field); i == 0 || len(left) < len(rest) {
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
func resolve(object *manifest.Object, field string) (path shape.Path, value any, rest string) {
	steps, value, rest := object.Resolve(field)
	for _, step := range steps {
		if index, isIndex := step.(int); isIndex {
			path = append(path, shape.Step{Index: index})
		} else {
			path = path.Child(step.(string))
		}
	}
	return path, value, rest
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
