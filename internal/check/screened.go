package check

import (
	"context"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"davit.dev/davit/internal/check/screen"
)

// screened is a custom kind's strategy, which builds the server's own CEL
// validator only for an update, or for an object that a rule refuses.
type screened struct {
	// The embedded strategy is the server's, less the CEL rules.
	rest.CreateUpdateResetFieldsStrategy
	rules *screen.Rules
	full  func() rest.CreateUpdateResetFieldsStrategy
}

func newScreened(schema *structuralschema.Structural, build func(*structuralschema.Structural) rest.CreateUpdateResetFieldsStrategy) screened {
	return screened{
		CreateUpdateResetFieldsStrategy: build(listsAndResources(schema)),
		rules:                           screen.NewRules(schema),
		full:                            sync.OnceValue(func() rest.CreateUpdateResetFieldsStrategy { return build(schema) }),
	}
}

func (s screened) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	if s.rules.Pass(object.(*unstructured.Unstructured).Object) {
		return s.CreateUpdateResetFieldsStrategy.Validate(ctx, object)
	}
	return s.full().Validate(ctx, object)
}

func (s screened) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	return s.full().ValidateUpdate(ctx, object, old)
}

// listsAndResources keeps of a schema what the strategy needs of it besides
// CEL: the ways to keyed lists and to embedded resources.
func listsAndResources(s *structuralschema.Structural) *structuralschema.Structural {
	return trim(s, func(s *structuralschema.Structural) bool {
		return s.XEmbeddedResource || s.XListType != nil && *s.XListType != "atomic"
	})
}

// trim returns a schema of only the wanted nodes and their ancestors, without
// rules, or nil. Kubernetes' walkers copy every node that they pass.
func trim(s *structuralschema.Structural, wanted func(*structuralschema.Structural) bool) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	kept := &structuralschema.Structural{Generic: s.Generic, Extensions: s.Extensions, Items: trim(s.Items, wanted)}
	for name, property := range s.Properties {
		if child := trim(&property, wanted); child != nil {
			if kept.Properties == nil {
				kept.Properties = map[string]structuralschema.Structural{}
			}
			kept.Properties[name] = *child
		}
	}
	if more := s.AdditionalProperties; more != nil {
		if child := trim(more.Structural, wanted); child != nil {
			kept.AdditionalProperties = &structuralschema.StructuralOrBool{Structural: child, Bool: more.Bool}
		}
	}
	if !wanted(s) && kept.Items == nil && kept.Properties == nil && kept.AdditionalProperties == nil {
		return nil
	}
	return kept
}
