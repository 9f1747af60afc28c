package schema

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	discovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/generated/openapi"
)

func TestBuiltinKindsAreThoseThatKubernetesServes(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes").Output()
	if err != nil {
		t.Fatal(err)
	}
	var core metav1.APIResourceList
	var groups discovery.APIGroupDiscoveryList
	for name, into := range map[string]any{"api__v1.json": &core, "aggregated_v2.json": &groups} {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "api", "discovery", name))
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(data, into); err != nil {
			t.Fatal(err)
		}
	}
	want, got := map[string]bool{}, map[string]bool{}
	for _, resource := range core.APIResources {
		if !strings.Contains(resource.Name, "/") {
			want["v1 "+resource.Kind] = resource.Namespaced
		}
	}
	for _, group := range groups.Items {
		for _, version := range group.Versions {
			for _, resource := range version.Resources {
				want[group.Name+"/"+version.Version+" "+resource.ResponseKind.Kind] = resource.Scope == discovery.ScopeNamespace
			}
		}
	}
	for _, kind := range Builtin() {
		got[kind.String()] = kind.Namespaced
		if kind.Root == nil || kind.Root.Description == "" || kind.Root.Field("metadata").Type != ObjectMeta() {
			t.Errorf("%s lacks a description or metadata", kind)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("kinds and whether they are namespaced:\n got %v\nwant %v", got, want)
	}
}

func TestBuiltinTypesKeepTheirDetail(t *testing.T) {
	types := newCatalog(openapi.GetOpenAPIDefinitions)
	container := types.named("io.k8s.api.core.v1.Container")
	ports := container.Field("ports").Type
	for claim, holds := range map[string]bool{
		"name is needed":            container.Field("name").Needed(),
		"ports have keys":           strings.Join(ports.ListKeys, " ") == "containerPort protocol",
		"a port is 32 bits wide":    ports.Elem.Field("containerPort").Type.Format == "int32",
		"protocol has a default":    ports.Elem.Field("protocol").Default == "TCP",
		"protocol is an enum":       len(ports.Elem.Field("protocol").Type.Enum) == 3,
		"limits are quantities":     container.Field("resources").Type.Field("limits").Type.Elem.Shape == Quantity,
		"a probe's port is a union": types.named("io.k8s.api.core.v1.HTTPGetAction").Field("port").Type.Shape == IntOrString,
	} {
		if !holds {
			t.Errorf("not so: %s", claim)
		}
	}
}

func TestShortcutsAgreeWithKubernetesOpenAPI(t *testing.T) {
	types := newCatalog(openapi.GetOpenAPIDefinitions)
	if !reflect.DeepEqual(ObjectMeta(), types.named(objectMetaID)) {
		t.Error("ObjectMeta differs")
	}
	var same func(a, b *Type) bool
	same = func(a, b *Type) bool {
		return a.Shape == b.Shape && a.ID == b.ID && (a.Elem == nil || same(a.Elem, b.Elem))
	}
	outlined := map[*Type]bool{}
	for _, withField := range candidates() {
		for _, c := range withField {
			outlined[c.Type] = true
		}
	}
	if len(outlined) < 100 {
		t.Errorf("only %d types can be recognised", len(outlined))
	}
	for outline := range outlined {
		full := types.named(outline.ID)
		if outline.Description != full.Description {
			t.Errorf("%s has the description %q, want %q", outline.ID, outline.Description, full.Description)
		}
		if !slices.EqualFunc(outline.Fields, full.Fields, func(a, b Field) bool {
			sameWords := strings.HasPrefix(b.Description, a.Description) || sameOpening(a.Description, b.Description)
			return a.Name == b.Name && same(a.Type, b.Type) && sameWords
		}) {
			t.Errorf("%s has other fields than in OpenAPI", outline.ID)
		}
	}
}
