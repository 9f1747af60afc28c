package terraform

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/secret"
)

// Names that the provider and the generated HCL share.
const (
	// Address is the provider's source.
	Address = "davit.dev/davit/davit"
	// YAML and JSON are the computed attributes of every data source.
	YAML = "yaml"
	JSON = "json"
	// DynamicName is the data source that takes any object, in its attribute Manifest.
	DynamicName = "k8s_manifest"
	Manifest    = "manifest"
	// AllowUnknownKind is the attribute by which DynamicName takes a kind that it cannot check.
	AllowUnknownKind = "allow_unknown_kind"
	// CRDDirectory is where the provider looks for CRDs, under its working directory.
	CRDDirectory = "crds"
)

// DataSource is the typed form of a kind.
type DataSource struct {
	Name string
	Kind *schema.Kind
	// Type is an Object of the attributes that users set.
	Type *Type
	// Sensitive is set if objects of the kind can hold secret values.
	Sensitive bool
}

// NewDataSource maps a kind to its data source.
func NewDataSource(kind *schema.Kind) *DataSource {
	fields := slices.DeleteFunc(slices.Clone(kind.Root.Fields), func(f schema.Field) bool {
		return f.Name == "apiVersion" || f.Name == "kind" || f.Name == "metadata" || f.Name == "status"
	})
	// It goes first, so that it keeps its name whatever else folds to it.
	fields = slices.Insert(fields, 0, metadataField(kind))
	source := &DataSource{
		Name: DataSourceName(kind.Group, kind.Version, kind.Name), Kind: kind,
		Type: &Type{Form: Object, Attributes: attributesOf(kind.Root, fields, false, true)},
	}
	source.Type.Attributes[0].Required = true
	source.markSecrets()
	return source
}

// metadataField is the part of an object's metadata that people write.
func metadataField(kind *schema.Kind) schema.Field {
	written := &schema.Type{Shape: schema.Object}
	for _, field := range schema.ObjectMeta().Fields {
		field.Required = field.Name == "name"
		if slices.Contains([]string{"name", "labels", "annotations", "finalizers", "ownerReferences"}, field.Name) ||
			field.Name == "namespace" && kind.Namespaced {
			written.Fields = append(written.Fields, field)
		}
	}
	return schema.Field{Name: "metadata", Description: "What identifies the object.", Type: written}
}

// markSecrets asks package secret about a specimen with every field set, so
// that there is one list of where secrets lie.
func (s *DataSource) markSecrets() {
	depth := 1
	if strings.HasSuffix(s.Kind.Group, ".davit.dev") {
		depth = -1
	}
	content := specimen(s.Type, depth).(map[string]any)
	content["apiVersion"], content["kind"], content["metadata"] = s.Kind.APIVersion(), s.Kind.Name, nil
	for _, path := range secret.Paths(content) {
		if attribute := s.Type.holder(path); attribute != nil {
			attribute.Sensitive, s.Sensitive = true, true
		}
	}
}

func specimen(t *Type, depth int) any {
	switch {
	case depth == 0:
	case t.Form == List:
		return []any{specimen(t.Elem, depth-1)}
	case t.Form == Map:
		return map[string]any{"key": specimen(t.Elem, depth-1)}
	case t.Form == Object:
		content := make(map[string]any, len(t.Attributes))
		for _, a := range t.Attributes {
			content[a.Field] = specimen(a.Type, depth-1)
		}
		return content
	}
	// Some strings are secret only when they hold a Secret.
	return `{"kind": "Secret", "data": {"key": "value"}}`
}

// holder returns the innermost attribute on a path that can be marked sensitive.
func (t *Type) holder(path []any) (found *Attribute) {
	for t != nil && len(path) > 0 {
		field, _ := path[0].(string)
		a := t.attributeOf(field)
		if a == nil {
			break
		}
		found, t, path = a, a.Type.Nested(), path[1:]
		if a.Type.Elem != nil && len(path) > 0 {
			path = path[1:]
		}
	}
	return found
}
