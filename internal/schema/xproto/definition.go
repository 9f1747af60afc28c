package xproto

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The API server's limit.
const maxSelectableFields = 8

func group(m *message) string {
	if explicit := m.option("group"); explicit.isSet() {
		return explicit.text
	}
	label := cmp.Or(m.option("app_label").text, m.option("name").text, "models")
	return strings.ReplaceAll(strings.ToLower(label), "_", "-") + ".xos.davit.dev"
}

func pluralOf(singular string) string {
	stem, endsInY := strings.CutSuffix(singular, "y")
	switch {
	case endsInY && stem != "" && !strings.ContainsAny(stem[len(stem)-1:], "aeiou"):
		return stem + "ies"
	case strings.LastIndexAny(singular, "sxz") == len(singular)-1, strings.HasSuffix(singular, "ch"), strings.HasSuffix(singular, "sh"):
		return singular + "es"
	}
	return singular + "s"
}

func (r *reader) definition(m *message) CRD {
	names := r.names(m)
	name := names["plural"].(string) + "." + group(m)
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || !strings.Contains(group(m), ".") {
		at := cmp.Or(m.option("group").at, m.option("app_label").at, m.option("name").at, m.name.at)
		r.errorf(at, "%q cannot be an API group: it needs a dot, and only lower-case letters, digits and dashes", group(m))
	}
	if validators := m.options["validators"]; validators.isSet() {
		r.warnf(validators.at, "xproto-policy", "the validators of %s are not carried over", m.name.text)
	}
	return CRD{Name: name, Position: m.name.at, Content: map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   map[string]any{"name": name},
		"spec":       map[string]any{"group": group(m), "scope": "Namespaced", "names": names, "versions": []any{r.version(m)}},
	}}
}

func (r *reader) names(m *message) map[string]any {
	kind := strings.ReplaceAll(m.name.text, "_", "")
	singular := strings.ToLower(kind)
	plural := cmp.Or(strings.ToLower(strings.NewReplacer("_", "", " ", "").Replace(m.options["plural"].text)), pluralOf(singular))
	names := map[string]any{"kind": kind, "listKind": kind + "List", "singular": singular, "plural": plural, "categories": []any{"xos"}}
	labels := []string{singular + "list", plural}
	if short := m.options["short_name"]; short.isSet() {
		names["shortNames"], labels = []any{short.text}, append(labels, short.text)
	}
	for _, label := range labels {
		if kind == "" || len(validation.IsDNS1035Label(label)) > 0 {
			r.errorf(m.name.at, "%s cannot be a kind: its names must be letters and digits, start with a letter, and be at most 59 long", m.name.text)
		}
	}
	return names
}

func (r *reader) version(m *message) map[string]any {
	var specFields, statusFields []*field
	for _, f := range r.flatten(m, nil) {
		if f.inStatus() {
			statusFields = append(statusFields, f)
		} else {
			specFields = append(specFields, f)
		}
	}
	spec, status := r.object(specFields, nil), r.object(statusFields, nil)
	spec["description"], status["description"] = "What the user asks for.", "What the synchronizer reports."
	// A synchronizer reports what it knows so far.
	delete(status, "required")

	root := map[string]any{"type": "object", "properties": map[string]any{
		"apiVersion": map[string]any{"type": "string"},
		"kind":       map[string]any{"type": "string"},
		"metadata":   map[string]any{"type": "object"},
		"spec":       spec,
		"status":     status,
	}}
	if description := cmp.Or(m.options["description"].text, m.options["verbose_name"].text); description != "" {
		root["description"] = description
	}
	if spec["required"] != nil {
		root["required"] = []any{"spec"}
	} else {
		spec["default"] = map[string]any{} // so that its fields' defaults apply
	}
	version := map[string]any{
		"name": "v1", "served": true, "storage": true,
		"schema":       map[string]any{"openAPIV3Schema": root},
		"subresources": map[string]any{"status": map[string]any{}},
	}
	columns := append(columnsOf("spec", specFields, spec), columnsOf("status", statusFields, status)...)
	if m.option("ready_condition").isTrue() {
		addConditions(status["properties"].(map[string]any))
		columns = append([]any{column("Ready", "string", `.status.conditions[?(@.type=="Ready")].status`)}, columns...)
	}
	version["additionalPrinterColumns"] = append(columns, column("Age", "date", ".metadata.creationTimestamp"))

	// Selecting by a link does the job of its reverse name.
	var selectable []any
	for _, f := range specFields {
		if f.target != "" && !f.isList() && len(selectable) < maxSelectableFields {
			selectable = append(selectable, map[string]any{"jsonPath": ".spec." + f.name.text})
		}
	}
	if selectable != nil {
		version["selectableFields"] = selectable
	}
	return version
}

func column(name, valueType, path string) map[string]any {
	return map[string]any{"name": name, "type": valueType, "jsonPath": path}
}

func columnsOf(part string, fields []*field, object map[string]any) []any {
	var columns []any
	for _, f := range fields {
		if heading := f.options["column"].text; heading != "" {
			property, _ := object["properties"].(map[string]any)[f.name.text].(map[string]any)
			valueType, _ := property["type"].(string)
			if valueType == "array" || valueType == "object" {
				valueType = "string"
			}
			columns = append(columns, column(heading, valueType, "."+part+"."+f.name.text))
		}
	}
	return columns
}

func addConditions(status map[string]any) {
	generation := func() map[string]any {
		return map[string]any{"type": "integer", "format": "int64", "description": "The generation of the record that this describes."}
	}
	status["observedGeneration"] = generation()
	status["conditions"] = map[string]any{
		"description":                "Ready, and Stalled while the record has failed.",
		"type":                       "array",
		"x-kubernetes-list-type":     "map",
		"x-kubernetes-list-map-keys": []any{"type"},
		"items": map[string]any{
			"type":     "object",
			"required": []any{"type", "status"},
			"properties": map[string]any{
				"type":               map[string]any{"type": "string"},
				"status":             map[string]any{"type": "string", "enum": []any{"True", "False", "Unknown"}},
				"reason":             map[string]any{"type": "string"},
				"message":            map[string]any{"type": "string"},
				"lastTransitionTime": map[string]any{"type": "string", "format": "date-time"},
				"observedGeneration": generation(),
			},
		},
	}
}
