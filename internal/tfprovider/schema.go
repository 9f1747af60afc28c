package tfprovider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"davit.dev/davit/internal/gen/terraform"
)

// maxSchemaBytes stays below the 64 MiB that Terraform and OpenTofu accept.
const maxSchemaBytes = 60 << 20

// schemas describes every data source, without the attributes' descriptions if they would not fit in limit.
func schemas(catalog *terraform.Catalog, limit int) (map[string]*tfprotov6.Schema, []*tfprotov6.Diagnostic) {
	for _, described := range []bool{true, false} {
		b := schemaBuilder{described: described, built: map[*terraform.Type]builtObject{}}
		all := map[string]*tfprotov6.Schema{terraform.DynamicName: dynamicSchema()}
		total := 0
		for name, entry := range catalog.All() {
			source := entry.DataSource()
			object := b.object(source.Type)
			all[name] = blockSchema(source.Description(), source.Sensitive, object.attributes)
			total += object.size + len(all[name].Block.Description) + 256
		}
		if total <= limit {
			return all, nil
		}
	}
	const advice = "which is about all that Terraform accepts; load only the CRDs that you use"
	return nil, failure("Too many CRDs", fmt.Errorf("their schemas exceed %d MiB, %s", limit>>20, advice))
}

func blockSchema(description string, sensitive bool, inputs []*tfprotov6.SchemaAttribute) *tfprotov6.Schema {
	attributes := append([]*tfprotov6.SchemaAttribute{
		{Name: terraform.YAML, Type: tftypes.String, Computed: true, Sensitive: sensitive, Description: "The manifest as YAML."},
		{Name: terraform.JSON, Type: tftypes.String, Computed: true, Sensitive: sensitive, Description: "The manifest as JSON."},
	}, inputs...)
	return &tfprotov6.Schema{Block: &tfprotov6.SchemaBlock{Description: description, Attributes: attributes}}
}

// dynamicSchema is sensitive throughout: it may be given a Secret, and a schema cannot depend on values.
func dynamicSchema() *tfprotov6.Schema {
	const description = "Any Kubernetes object. Unlike a typed data source, it reports a misspelt field at any depth."
	return blockSchema(description, true, []*tfprotov6.SchemaAttribute{
		{
			Name: terraform.Manifest, Type: tftypes.DynamicPseudoType, Required: true, Sensitive: true,
			Description: "The whole object, spelt as in YAML, or its JSON text.",
		},
		{
			Name: terraform.AllowUnknownKind, Type: tftypes.Bool, Optional: true,
			Description: "Render an object whose CRD is not loaded, and which so cannot be checked.",
		},
	})
}

type schemaBuilder struct {
	described bool
	built     map[*terraform.Type]builtObject
}

type builtObject struct {
	attributes []*tfprotov6.SchemaAttribute
	// size is no less than the bytes that the attributes take on the wire.
	size int
}

func (b schemaBuilder) object(t *terraform.Type) builtObject {
	object, found := b.built[t]
	if found {
		return object
	}
	const overhead = 32
	object.attributes = make([]*tfprotov6.SchemaAttribute, len(t.Attributes))
	for i, a := range t.Attributes {
		attribute := &tfprotov6.SchemaAttribute{Name: a.Name, Required: a.Required, Optional: !a.Required, Sensitive: a.Sensitive}
		if b.described {
			attribute.Description = a.Description()
		}
		if nested := a.Type.Nested(); nested != nil {
			inner := b.object(nested)
			attribute.NestedType = &tfprotov6.SchemaObject{Attributes: inner.attributes, Nesting: nesting(a.Type.Form)}
			object.size += inner.size
		} else {
			attribute.Type = plainType(a.Type, &object.size)
		}
		object.attributes[i] = attribute
		object.size += overhead + len(attribute.Name) + len(attribute.Description)
	}
	b.built[t] = object
	return object
}

func nesting(form terraform.Form) tfprotov6.SchemaObjectNestingMode {
	switch form {
	case terraform.List:
		return tfprotov6.SchemaObjectNestingModeList
	case terraform.Map:
		return tfprotov6.SchemaObjectNestingModeMap
	}
	return tfprotov6.SchemaObjectNestingModeSingle
}

// plainType adds the length of the type's JSON form to size.
func plainType(t *terraform.Type, size *int) tftypes.Type {
	*size += len(`["object",{},[]]`)
	switch t.Form {
	case terraform.Number:
		return tftypes.Number
	case terraform.Bool:
		return tftypes.Bool
	case terraform.Dynamic:
		return tftypes.DynamicPseudoType
	case terraform.List:
		return tftypes.List{ElementType: plainType(t.Elem, size)}
	case terraform.Map:
		return tftypes.Map{ElementType: plainType(t.Elem, size)}
	case terraform.Object:
		// Nested attributes cannot express a collection of collections of objects.
		object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}, OptionalAttributes: map[string]struct{}{}}
		for _, a := range t.Attributes {
			object.AttributeTypes[a.Name] = plainType(a.Type, size)
			if !a.Required {
				object.OptionalAttributes[a.Name] = struct{}{}
			}
			*size += 2 * len(a.Name)
		}
		return object
	}
	return tftypes.String
}
