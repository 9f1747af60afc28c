package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// mutator makes the slips that people make, and adds fields that the server's own schema offers.
type mutator struct {
	*rand.Rand
	models map[string]*spec.Schema
}

// site is a value in an object, with the means to replace or remove it.
type site struct {
	path   string
	value  any
	schema *spec.Schema
	set    func(any)
	remove func()
}

func pick[T any](m mutator, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m mutator) resolve(schema *spec.Schema) *spec.Schema {
	switch {
	case schema == nil:
		return &spec.Schema{}
	case len(schema.AllOf) == 1 && len(schema.Type) == 0:
		return m.resolve(&schema.AllOf[0])
	case schema.Ref.String() != "":
		return m.resolve(m.models[path.Base(schema.Ref.String())])
	}
	return schema
}

func (m mutator) sites(at site) []site {
	at.schema = m.resolve(at.schema)
	found := []site{at}
	switch value := at.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// These choose the request's address.
			if slices.Contains([]string{".apiVersion", ".kind", ".metadata", ".metadata.name"}, at.path+"."+key) {
				continue
			}
			property := at.schema.Properties[key]
			found = append(found, m.sites(site{at.path + "." + key, value[key], &property, func(v any) { value[key] = v }, func() { delete(value, key) }})...)
		}
	case []any:
		for i, item := range value {
			var items *spec.Schema
			if at.schema.Items != nil {
				items = at.schema.Items.Schema
			}
			found = append(found, m.sites(site{fmt.Sprintf("%s[%d]", at.path, i), item, items,
				func(v any) { value[i] = v }, func() { at.set(slices.Delete(slices.Clone(value), i, i+1)) }})...)
		}
	}
	return found
}

// mutate returns a changed copy of object, and words for the change.
func (m mutator) mutate(object map[string]any, schema *spec.Schema) (map[string]any, string) {
	object = runtime.DeepCopyJSON(object)
	metadata := object["metadata"].(map[string]any)
	metadata["labels"] = map[string]any{"part": "shop"}
	sites := append(m.sites(site{value: object, schema: schema}), m.sites(site{path: ".metadata.labels", value: metadata["labels"]})[1:]...)
	for {
		at := pick(m, sites...)
		entries, isMap := at.value.(map[string]any)
		if isMap && len(at.schema.Properties) > 0 && m.IntN(5) > 0 {
			name := pick(m, slices.Sorted(maps.Keys(at.schema.Properties))...)
			if property := at.schema.Properties[name]; entries[name] == nil {
				entries[name] = m.invent(&property, 3)
				return object, fmt.Sprintf("add %s.%s: %v", at.path, name, entries[name])
			}
		} else if at.set != nil && m.IntN(3) == 0 {
			if m.IntN(6) == 0 {
				at.remove()
				return object, "remove " + at.path
			}
			changed := m.change(at.value)
			at.set(changed)
			return object, fmt.Sprintf("set %s: %v", at.path, changed)
		}
	}
}

func (m mutator) change(value any) any {
	switch value := value.(type) {
	case string:
		return pick[any](m, nil, "", value+"x", value+"2", strings.ToUpper(value), "odd value!", strings.Repeat("a", 300), int64(8), true, []any{value})
	case int64:
		return pick[any](m, nil, int64(0), int64(-1), value+1, int64(70000), int64(1<<32+1), 1.5, fmt.Sprint(value))
	case bool:
		return pick[any](m, nil, !value, fmt.Sprint(value))
	case []any:
		if len(value) > 0 {
			return pick[any](m, nil, []any{}, append(value, value[0]), append(value, nil), value[0])
		}
	case map[string]any:
		extra := maps.Clone(value)
		extra["unheardOf"] = "x"
		return pick[any](m, nil, map[string]any{}, extra, []any{value}, "text")
	}
	return nil
}

func (m mutator) invent(schema *spec.Schema, depth int) any {
	schema = m.resolve(schema)
	switch {
	case len(schema.Enum) > 0:
		return pick(m, schema.Enum...)
	case schema.Type.Contains("boolean"):
		return m.IntN(2) == 0
	case schema.Type.Contains("integer"), schema.Type.Contains("number"):
		return pick[int64](m, 0, 1, 1, 2, 100, -1)
	case schema.Type.Contains("array") && schema.Items != nil:
		return []any{m.invent(schema.Items.Schema, depth)}
	case schema.Type.Contains("object"):
		entries := map[string]any{}
		if schema.AdditionalProperties != nil {
			entries["cpu"] = m.invent(schema.AdditionalProperties.Schema, depth-1)
		}
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			if property := schema.Properties[name]; depth > 0 && (slices.Contains(schema.Required, name) || m.IntN(len(schema.Properties)) == 0) {
				entries[name] = m.invent(&property, depth-1)
			}
		}
		return entries
	case schema.Format == "date-time":
		return "2030-01-02T03:04:05.000000Z"
	}
	return pick(m, "web", "web", "1", "example.com/thing", "/data", "None", "")
}
