package shape

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/generated/openapi"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"davit.dev/davit/internal/testkit"
)

// stableKinds returns the Go type of every stored kind that is not alpha or beta.
func stableKinds() (types []reflect.Type) {
	for gvk, t := range scheme.Scheme.AllKnownTypes() {
		if _, stored := t.FieldByName("ObjectMeta"); stored && len(gvk.Version) == 2 && !strings.HasPrefix(gvk.Group, "auth") {
			types = append(types, t)
		}
	}
	return types
}

// compareWith holds the shapes of all kinds to a server's OpenAPI models, as
// server-side apply reads them. It is the check on lists.txt and spans.txt.
func compareWith(t *testing.T, models map[string]*spec.Schema, minor int) {
	schema, err := schemaconv.ToSchemaFromOpenAPI(models, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range append(stableKinds(), reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), reflect.TypeFor[apiregistrationv1.APIService]()) {
		Of(kind)
	}
	compared := 0
	for goType, shape := range goTypes.structs {
		named, ok := reflect.New(goType).Interface().(interface{ OpenAPIModelName() string })
		if !ok || shape.decoder != nil {
			continue
		}
		model, ok := schema.FindNamedType(named.OpenAPIModelName())
		if !ok {
			continue
		}
		compared++
		got, want := map[string]string{}, map[string]string{}
		for name, field := range shape.fields {
			if field.existsIn(minor) {
				got[name] = fmt.Sprint(field.shape.set, field.shape.keys)
			}
		}
		for _, field := range model.Fields {
			want[field.Name] = listOf(schema, field.Type)
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", model.Name, got, want)
		}
	}
	if compared < 400 {
		t.Errorf("compared only %d types", compared)
	}
}

func listOf(schema *smd.Schema, ref smd.TypeRef) string {
	atom, _ := schema.Resolve(ref)
	var keys []listKey
	if atom.List == nil || atom.List.ElementRelationship != smd.Associative {
		return fmt.Sprint(false, keys)
	}
	item, _ := schema.Resolve(atom.List.ElementType)
	for _, name := range atom.Keys {
		field, _ := item.FindField(name)
		keys = append(keys, listKey{name, field.Default})
	}
	return fmt.Sprint(len(keys) == 0, keys)
}

func TestListsMatchOpenAPI(t *testing.T) {
	models := map[string]*spec.Schema{}
	for name, definition := range openapi.GetOpenAPIDefinitions(func(name string) spec.Ref { return spec.MustCreateRef("#/definitions/" + name) }) {
		if strings.HasPrefix(name, "io.k8s.api") || strings.HasPrefix(name, "io.k8s.kube-aggregator") {
			models[name] = &definition.Schema
		}
	}
	compareWith(t, models, 37)
}

func TestFieldsMatchRealOldestServer(t *testing.T) {
	config, err := clientcmd.BuildConfigFromFlags("", testkit.StartTestbed(t, "--no-node").Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	paths, err := kubernetes.NewForConfigOrDie(config).OpenAPIV3().Paths()
	if err != nil {
		t.Fatal(err)
	}
	models := map[string]*spec.Schema{}
	for _, path := range paths {
		var document spec3.OpenAPI
		data, err := path.Schema(runtime.ContentTypeJSON)
		if err == nil {
			err = json.Unmarshal(data, &document)
		}
		if err != nil {
			t.Fatal(err)
		}
		if document.Components != nil {
			maps.Copy(models, document.Components.Schemas)
		}
	}
	compareWith(t, models, 34)
}

func TestDecodeEqualsTheServers(t *testing.T) {
	for _, kind := range stableKinds() {
		filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs)
		for range 10 {
			original, got, want := reflect.New(kind).Interface(), reflect.New(kind).Interface(), reflect.New(kind).Interface()
			filler.Fill(original)
			var content map[string]any
			text, err := json.Marshal(original)
			if err == nil {
				err = utiljson.Unmarshal(text, &content)
			}
			if err == nil {
				err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, want)
			}
			if err != nil {
				t.Fatal(kind, err)
			}
			if problems := Of(kind).Decode(content, got); len(problems) > 0 || !equality.Semantic.DeepEqual(got, want) {
				t.Fatalf("%v decodes differently (%v): %s", kind, problems, text)
			}
		}
	}
}

func TestClosest(t *testing.T) {
	fields := []string{"replicas", "selector", "imagePullPolicy", "name", "ip", "ports"}
	for word, want := range map[string]string{
		"replica": "replicas", "selcetor": "selector", "image_pull_policy": "imagePullPolicy", "Name": "name",
		"nmae": "name", "port": "ports", "id": "", "colour": "", "": "",
	} {
		if got := Closest(word, fields); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
