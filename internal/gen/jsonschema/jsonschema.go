// Package jsonschema prints kinds as strict JSON Schema, draft 7.
package jsonschema

import (
	"context"
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// Generate prints a schema for each kind, at the path that kubeconform's
// template {{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json gives.
func Generate(ctx context.Context, kinds []*schema.Kind) ([]gen.File, error) {
	return gen.Each(ctx, kinds, func(kind *schema.Kind) gen.File {
		stem := gen.GroupDir(kind) + "/" + strings.ToLower(kind.Name) + "_"
		return gen.File{Path: stem + kind.Version + ".json", Replaces: stem + "*.json", Data: document(kind)}
	})
}

type printer struct {
	writer
	names *gen.Names
}

func document(kind *schema.Kind) []byte {
	p := &printer{names: gen.Name([]*schema.Kind{kind}, gen.Naming{Reserved: func(string) bool { return false }})}
	root := *kind.Root
	root.Title, root.Default = kind.Name, nil
	root.Fields = slices.Clone(root.Fields)
	for name, value := range map[string]string{"apiVersion": kind.APIVersion(), "kind": kind.Name} {
		*root.Field(name) = schema.Field{
			Name: name, Description: root.Field(name).Description, Required: true,
			Type: &schema.Type{Shape: schema.String, Enum: []any{value}},
		}
	}
	p.open('{')
	p.member("$schema", "http://json-schema.org/draft-07/schema#")
	p.member("$comment", gen.Marker)
	p.describe(gen.KindDoc(kind))
	p.structural(&root, false)
	p.key("definitions")
	p.open('{')
	for _, named := range p.names.Declared {
		if named.Kubernetes != nil {
			p.key(named.Name)
			p.open('{')
			p.structural(named.Type, false)
			p.close('}')
		}
	}
	p.close('}')
	p.close('}')
	return append(p.text, '\n')
}

func (p *printer) describe(paragraphs []string) {
	if text := strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n"); text != "" {
		p.member("description", text)
	}
}

// use writes the schema of one place where a type is used; with null, it may be null whatever its type.
func (p *printer) use(field schema.Field, null bool) {
	t, value := field.Type, field.Default
	p.open('{')
	field.Default = nil
	p.describe(gen.FieldDoc(field))
	if value != nil {
		p.member("default", value)
	}
	null = null || t.TakesNull() || value != nil
	if named := p.names.Of(t); named == nil || named.Kubernetes == nil {
		p.structural(t, null)
	} else if reference := map[string]any{"$ref": "#/definitions/" + named.Name}; null {
		p.member("anyOf", []any{reference, map[string]any{"type": "null"}})
	} else {
		// Draft 7 ignores whatever stands beside a $ref.
		p.member("allOf", []any{reference})
	}
	p.close('}')
}

func (p *printer) structural(t *schema.Type, null bool) {
	if t.Title != "" {
		p.member("title", t.Title)
	}
	p.types(t, null)
	own := *t
	own.Properties = t.WrittenProperties()
	own.Required = slices.DeleteFunc(slices.Clone(t.Required), func(name string) bool {
		return t.Field(name) != nil && !t.Field(name).Needed()
	})
	for _, field := range t.Fields {
		if field.Needed() {
			own.Required = append(own.Required, field.Name)
		}
	}
	if null && len(t.Enum) > 0 && !slices.Contains(t.Enum, nil) {
		own.Enum = append(slices.Clone(t.Enum), nil)
	}
	p.limits(&own)
	if t.Pattern != "" && gen.FormatPattern(t.Format) != "" {
		// A schema has room for one pattern, so the format's goes in a branch.
		own.AllOf = append(slices.Clone(t.AllOf), &schema.Type{Format: t.Format})
	}
	if own.HasLogic() && null {
		// The server does not hold a null to the logic.
		p.member("if", map[string]any{"type": "null"})
		p.key("else")
		p.open('{')
		p.logic(schema.AsWritten(&own, t))
		p.close('}')
	} else if own.HasLogic() {
		p.logic(schema.AsWritten(&own, t))
	}
	if len(t.Fields) > 0 {
		p.key("properties")
		p.open('{')
		for _, field := range t.Fields {
			p.key(field.Name)
			// The server decodes built-in types as Go does, which takes null for absence.
			p.use(field, t.ID != "" && !field.Required)
		}
		p.close('}')
	}
	if t.Elem != nil {
		p.key(either(t.Shape == schema.Map, "additionalProperties", "items"))
		p.use(schema.Field{Description: t.Elem.Description, Default: t.Elem.Default, Type: t.Elem}, false)
	} else if t.Shape == schema.Object && !t.TakesUnknown() {
		p.member("additionalProperties", false)
	}
	if gen.Distinctness(t) != "" {
		p.member("uniqueItems", true)
	}
	if len(t.ListKeys) > 0 {
		p.member("x-kubernetes-list-map-keys", t.ListKeys)
	}
}
