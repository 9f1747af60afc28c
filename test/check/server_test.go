package check

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

type server struct {
	discovery *discovery.DiscoveryClient
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	client    *dynamic.DynamicClient
}

func connect(kubeconfig string) server {
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client := must(discovery.NewDiscoveryClientForConfig(config))
	return server{client, restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client)), must(dynamic.NewForConfig(config))}
}

func (s server) apply(t *testing.T, content map[string]any, dryRun bool) error {
	object := &unstructured.Unstructured{Object: content}
	gvk := object.GroupVersionKind()
	mapping, err := s.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	namespace, options := "", metav1.ApplyOptions{FieldManager: "davit", Force: true}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = "default"
	}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err = s.client.Resource(mapping.Resource).Namespace(namespace).Apply(t.Context(), object.GetName(), object, options)
	return err
}

// install applies a CRD and waits until its schema is published.
func (s server) install(t *testing.T, crd *unstructured.Unstructured) {
	if err := s.apply(t, crd.Object, false); err != nil {
		t.Fatal(err)
	}
	gvk := schema.GroupVersionKind{Group: "test.example.com", Version: "v1", Kind: "Kiln"}
	await(t, func() bool {
		s.mapper.Reset()
		_, err := s.mapper.RESTMapping(gvk.GroupKind())
		_, root := s.schemaOf(t, gvk)
		return err == nil && root != nil
	})
}

// served returns the seeds of the kinds that can be applied, and fails if one has none.
func (s server) served(t *testing.T, seeds []*unstructured.Unstructured) (served []*unstructured.Unstructured) {
	_, lists, err := s.discovery.ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[schema.GroupVersionKind]bool{}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "patch") && !strings.Contains(resource.Name, "/") {
				kinds[schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)] = false
			}
		}
	}
	for _, seed := range seeds {
		if _, ok := kinds[seed.GroupVersionKind()]; ok {
			kinds[seed.GroupVersionKind()], served = true, append(served, seed)
		}
	}
	for kind, seeded := range kinds {
		if !seeded {
			t.Errorf("kinds.yaml has no %v", kind)
		}
	}
	return served
}

func (s server) schemaOf(t *testing.T, gvk schema.GroupVersionKind) (map[string]*spec.Schema, *spec.Schema) {
	prefix := map[bool]string{true: "api", false: "apis"}[gvk.Group == ""]
	var document spec3.OpenAPI
	data, err := s.discovery.RESTClient().Get().AbsPath("/openapi/v3", prefix, gvk.GroupVersion().String()).DoRaw(t.Context())
	if err != nil || json.Unmarshal(data, &document) != nil || document.Components == nil {
		return nil, nil
	}
	for name, model := range document.Components.Schemas {
		if strings.HasSuffix(name, "."+gvk.Version+"."+gvk.Kind) {
			return document.Components.Schemas, model
		}
	}
	return nil, nil
}
