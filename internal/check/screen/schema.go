// Package screen tells quickly that a new custom resource breaks none of its
// CRD's rules. It runs Kubernetes' own validators and CEL programs, but builds
// each once, on first use, where the server builds them again for every value
// or all at the start. It never says what is wrong: whatever does not pass goes
// to the server's own path.
package screen

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// Schema returns a validator that asks full only about values that fail.
func Schema(full validation.SchemaValidator, schema *spec.Schema) validation.SchemaValidator {
	return screenedSchema{full, newSchemaNode(schema)}
}

type screenedSchema struct {
	validation.SchemaValidator
	root func() *schemaNode
}

func (s screenedSchema) Validate(value any, options ...validation.ValidationOption) *validate.Result {
	if s.root().passes(value) {
		return &validate.Result{}
	}
	return s.SchemaValidator.Validate(value, options...)
}

type schemaNode struct {
	// own checks all but the children.
	own        *validate.SchemaValidator
	properties map[string]func() *schemaNode
	rest       func() *schemaNode
	items      func() *schemaNode
}

func newSchemaNode(schema *spec.Schema) func() *schemaNode {
	return sync.OnceValue(func() *schemaNode {
		node, own := &schemaNode{}, *schema
		if more := own.AdditionalProperties; len(own.PatternProperties) == 0 && (more == nil || more.Allows) {
			node.properties = make(map[string]func() *schemaNode, len(own.Properties))
			for name, property := range own.Properties {
				node.properties[name] = newSchemaNode(&property)
			}
			if more != nil && more.Schema != nil {
				node.rest = newSchemaNode(more.Schema)
			}
			own.Properties, own.AdditionalProperties = nil, nil
		}
		if own.Items != nil && own.Items.Schema != nil {
			node.items, own.Items = newSchemaNode(own.Items.Schema), nil
		}
		node.own = validate.NewSchemaValidator(&own, nil, "", strfmt.Default)
		return node
	})
}

func (n *schemaNode) passes(value any) bool {
	if !n.own.Validate(value).IsValid() {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			child := n.properties[key]
			if child == nil {
				child = n.rest
			}
			if child != nil && !child().passes(item) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if n.items != nil && !n.items().passes(item) {
				return false
			}
		}
	}
	return true
}
