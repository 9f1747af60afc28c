package screen

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiserver/pkg/cel/common"
)

// adapter shows a schema to CEL as model.Structural does, but keeps its
// children: that copies every property each time a rule reads one field.
type adapter struct {
	*model.Structural
	properties func() map[string]common.Schema
	items      func() common.Schema
	rest       func() common.Schema
}

func adapt(s *schema.Structural) common.Schema {
	if s == nil {
		return nil
	}
	return &adapter{
		Structural: &model.Structural{Structural: s},
		items:      sync.OnceValue(func() common.Schema { return adapt(s.Items) }),
		rest:       sync.OnceValue(func() common.Schema { return adapt(s.AdditionalProperties.Structural) }),
		properties: sync.OnceValue(func() map[string]common.Schema {
			if s.Properties == nil {
				return nil
			}
			properties := make(map[string]common.Schema, len(s.Properties))
			for name, property := range s.Properties {
				properties[name] = adapt(&property)
			}
			return properties
		}),
	}
}

func (a *adapter) Properties() map[string]common.Schema { return a.properties() }
func (a *adapter) Items() common.Schema                 { return a.items() }

func (a *adapter) WithTypeAndObjectMeta() common.Schema {
	return adapt(model.WithTypeAndObjectMeta(a.Structural.Structural))
}

func (a *adapter) AdditionalProperties() common.SchemaOrBool {
	if a.Structural.Structural.AdditionalProperties == nil {
		return nil
	}
	return additional{a}
}

type additional struct{ parent *adapter }

func (a additional) Schema() common.Schema { return a.parent.rest() }
func (a additional) Allows() bool          { return a.parent.Structural.AdditionalProperties().Allows() }
