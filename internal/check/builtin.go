package check

import (
	"reflect"
	"sync"

	apiextensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/client-go/applyconfigurations"
	apiregistrationinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"davit.dev/davit/internal/check/shape"
)

// extensionScheme holds the two built-in groups that live outside the main scheme.
var extensionScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	apiextensionsinstall.Install(scheme)
	apiregistrationinstall.Install(scheme)
	return scheme
})

func schemeOf(group string) *runtime.Scheme {
	if group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" {
		return extensionScheme()
	}
	return legacyscheme.Scheme
}

// builtins makes each built-in kind on first use.
var builtins = sync.OnceValue(func() map[schema.GroupVersionKind]func() *kind {
	kinds := map[schema.GroupVersionKind]func() *kind{}
	for apiVersion, byKind := range strategies() {
		for name := range byKind {
			gvk := schema.FromAPIVersionAndKind(apiVersion, name)
			kinds[gvk] = sync.OnceValue(func() *kind { return newBuiltin(gvk) })
		}
	}
	return kinds
})

// Builtin reports whether Kubernetes itself defines a kind that can be applied.
func Builtin(kind schema.GroupKind) bool { return builtins()[kind.WithVersion("v1")] != nil }

func newBuiltin(gvk schema.GroupVersionKind) *kind {
	scheme := schemeOf(gvk.Group)
	goType := scheme.AllKnownTypes()[gvk]
	hub := schema.GroupVersion{Group: gvk.Group, Version: runtime.APIVersionInternal}
	k := &kind{
		gvk:      gvk,
		shape:    shape.Of(goType),
		strategy: strategies()[gvk.GroupVersion().String()][gvk.Kind],
		admit:    admissionFor(gvk.GroupKind()),
	}
	k.empty = func() runtime.Object { return reflect.New(goType).Interface().(runtime.Object) }
	example := k.empty()
	example.GetObjectKind().SetGroupVersionKind(gvk)
	if life, ok := example.(introduced); ok {
		_, k.since = life.APILifecycleIntroduced()
	}
	if deprecation.IsDeprecated(example, 1, newestMinor()) {
		k.deprecation = deprecation.WarningMessage(example)
	}
	hubType := scheme.AllKnownTypes()[hub.WithKind(gvk.Kind)]
	k.decode = func(content map[string]any) (runtime.Object, []shape.Problem, error) {
		versioned := k.empty()
		problems := k.shape.Decode(content, versioned)
		scheme.Default(versioned)
		internal := reflect.New(hubType).Interface().(runtime.Object)
		return internal, problems, scheme.Converter().Convert(versioned, internal, nil)
	}
	k.merger = sync.OnceValues(func() (*managedfields.FieldManager, error) {
		types := managedfields.NewDeducedTypeConverter()
		if scheme == legacyscheme.Scheme {
			types = applyconfigurations.NewTypeConverter(scheme)
		}
		return managedfields.NewDefaultFieldManager(types, runtime.UnsafeObjectConvertor(scheme), scheme, scheme, gvk, hub, "", k.resetFields())
	})
	return k
}

// Default returns a built-in object as the server's decoding and defaulting
// leave it, under the version last checked against. It reports false for other
// kinds, and for content that does not decode.
func Default(content map[string]any) (map[string]any, bool) {
	gvk := gvkOf(content)
	builtin := builtins()[gvk]
	if builtin == nil {
		return nil, false
	}
	emulation.RLock()
	defer emulation.RUnlock()
	k := builtin()
	if _, problems, _ := k.shape.Verify(content, newestMinor()); len(problems) > 0 {
		return nil, false
	}
	internal, problems, err := k.decode(content)
	if len(problems) > 0 || err != nil {
		return nil, false
	}
	versioned, err := schemeOf(gvk.Group).UnsafeConvertToVersion(internal, gvk.GroupVersion())
	if err != nil {
		return nil, false
	}
	defaulted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(versioned)
	return defaulted, err == nil
}

func gvkOf(content map[string]any) schema.GroupVersionKind {
	apiVersion, _ := content["apiVersion"].(string)
	kind, _ := content["kind"].(string)
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}
