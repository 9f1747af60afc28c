package check

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"davit.dev/davit/internal/check/screen"
	"davit.dev/davit/internal/check/shape"
)

// newCustom compiles one version of a CRD as the server does before serving it.
func newCustom(crd *apiextensionsv1.CustomResourceDefinition, version *apiextensionsv1.CustomResourceDefinitionVersion) (k *kind, err error) {
	defer func() {
		// The server compiles only CRDs that it has validated; ours may be anything.
		if cause := recover(); cause != nil {
			k, err = nil, fmt.Errorf("its schema is malformed: %v", cause)
		}
	}()
	var internal apiextensions.CustomResourceDefinitionVersion
	err = apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(version, &internal, nil)
	if err != nil {
		return nil, err
	}
	if internal.Schema == nil || internal.Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("the version has no schema")
	}
	structural, err := structuralschema.NewStructural(internal.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	validator, openAPI, err := validation.NewSchemaValidator(internal.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	subresources := internal.Subresources
	if subresources == nil {
		subresources = &apiextensions.CustomResourceSubresources{}
	}
	gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
	namespaced := crd.Spec.Scope != apiextensionsv1.ClusterScoped
	validator = screen.Schema(validator, openAPI)
	strategy := newScreened(structural, func(s *structuralschema.Structural) rest.CreateUpdateResetFieldsStrategy {
		return customresource.NewStrategy(nil, namespaced, gvk, validator, nil, s, subresources.Status, subresources.Scale, nil)
	})
	scheme := customScheme{trim(structural, func(s *structuralschema.Structural) bool { return s.Default.Object != nil })}
	k = &kind{
		gvk:         gvk,
		shape:       shape.OfCustom(structural),
		strategy:    strategy,
		deprecation: deprecationOf(crd, version),
		admit:       admitAll,
		empty:       func() runtime.Object { return emptyCustom(gvk) },
		decode: func(content map[string]any) (runtime.Object, []shape.Problem, error) {
			object := &unstructured.Unstructured{Object: copyJSON(content).(map[string]any)}
			if object.Object["metadata"] == nil {
				delete(object.Object, "metadata")
			}
			scheme.Default(object)
			return object, nil, nil
		},
	}
	k.merger = sync.OnceValues(func() (*managedfields.FieldManager, error) {
		types, err := customTypes(crd)
		if err != nil {
			return nil, err
		}
		return managedfields.NewDefaultCRDFieldManager(types, scheme, scheme, scheme, gvk, gvk.GroupVersion(), "", k.resetFields())
	})
	return k, nil
}

func deprecationOf(crd *apiextensionsv1.CustomResourceDefinition, old *apiextensionsv1.CustomResourceDefinitionVersion) string {
	if !old.Deprecated {
		return ""
	}
	if old.DeprecationWarning != nil {
		return *old.DeprecationWarning
	}
	best := old.Name
	for _, other := range crd.Spec.Versions {
		if other.Served && !other.Deprecated && version.CompareKubeAwareVersionStrings(other.Name, best) > 0 {
			best = other.Name
		}
	}
	warning := fmt.Sprintf("%s/%s %s is deprecated", crd.Spec.Group, old.Name, crd.Spec.Names.Kind)
	if best != old.Name {
		warning += fmt.Sprintf("; use %s/%s", crd.Spec.Group, best)
	}
	return warning
}

func customTypes(crd *apiextensionsv1.CustomResourceDefinition) (managedfields.TypeConverter, error) {
	models := map[string]*spec.Schema{}
	for _, version := range crd.Spec.Versions {
		document, err := builder.BuildOpenAPIV3(crd, version.Name, builder.Options{})
		if err != nil {
			return nil, err
		}
		maps.Copy(models, document.Components.Schemas)
	}
	return managedfields.NewTypeConverter(models, crd.Spec.PreserveUnknownFields)
}

// customScheme makes, defaults and converts custom resources. A conversion
// webhook cannot be called, so versions differ in name only.
type customScheme struct{ defaults *structuralschema.Structural }

func emptyCustom(gvk schema.GroupVersionKind) runtime.Object {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object
}

func (customScheme) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	return emptyCustom(gvk), nil
}

func (s customScheme) Default(object runtime.Object) {
	defaulting.Default(object.(*unstructured.Unstructured).Object, s.defaults)
}

func (customScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	gvk, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()})
	out := &unstructured.Unstructured{Object: maps.Clone(in.(*unstructured.Unstructured).Object)}
	out.SetGroupVersionKind(gvk)
	return out, nil
}

func (customScheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (customScheme) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

// copyJSON copies a value as a trip through JSON would, which makes 1.0 an integer.
func copyJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, item := range value {
			entries[key] = copyJSON(item)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = copyJSON(item)
		}
		return items
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return int64(value)
		}
	}
	return value
}
