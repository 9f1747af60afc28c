package gen

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema"
)

func kindOf(root any) []*schema.Kind {
	kinds, _ := schema.ReadCRD(manifest.New(map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "spec": map[string]any{
		"group": "example.com", "names": map[string]any{"kind": "Pump"},
		"versions": []any{map[string]any{"name": "v1", "served": true, "schema": map[string]any{"openAPIV3Schema": root}}},
	}}, diag.Position{}))
	return kinds
}

func nothingReserved(string) bool { return false }

func drawObject(t *rapid.T, depth int) map[string]any {
	properties := map[string]any{}
	if depth > 0 {
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "aB", "a-b", "a1", "A", "", "2"}), 0, 3).Draw(t, "fields") {
			properties[name] = drawObject(t, depth-1)
		}
	}
	return map[string]any{"type": "object", "properties": properties}
}

func namesByPath(root any) map[string]string {
	kinds := kindOf(root)
	names, found := Name(kinds, Naming{Reserved: nothingReserved}), map[string]string{}
	var visit func(t *schema.Type, path string)
	visit = func(t *schema.Type, path string) {
		for _, field := range t.Fields {
			if named := names.Of(field.Type); named != nil {
				found[path+"/"+field.Name] = named.Name
				visit(named.Type, path+"/"+field.Name)
			}
		}
	}
	visit(kinds[0].Root, "")
	return found
}

func TestNamesAreLegalDistinctAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root := drawObject(t, 3)
		seen := map[string]bool{}
		for _, named := range Name(kindOf(root), Naming{Reserved: nothingReserved}).Declared {
			if !IsIdentifier(named.Name) || seen[named.Name] {
				t.Fatalf("%q is illegal or repeated", named.Name)
			}
			seen[named.Name] = true
		}
		before := namesByPath(root)
		root["properties"].(map[string]any)["0new"] = map[string]any{"type": "object"}
		after := namesByPath(root)
		for path, name := range before {
			if after[path] != name {
				t.Fatalf("a field that clashes with nothing renamed %s from %s to %s", path, name, after[path])
			}
		}
	})
}

func TestKubernetesTypesAreRecognisedOnEvidence(t *testing.T) {
	var root any
	err := yaml.Unmarshal([]byte(`{type: object, properties: {
		imagePullSecrets: {type: array, items: {type: object, properties: {name: {type: string}}}},
		owner: {type: object, properties: {name: {type: string}}},
		env: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}, secret: {type: string}}}},
		spare: {type: object, properties: {key: {type: string}, operator: {type: string}, value: {type: string}, effect: {type: string}, tolerationSeconds: {type: integer}}}}}`), &root)
	if err != nil {
		t.Fatal(err)
	}
	kinds := kindOf(root)
	names := Name(kinds, Naming{Reserved: nothingReserved})
	for field, want := range map[string]string{"imagePullSecrets": "LocalObjectReference", "owner": "Owner", "env": "Env", "spare": "Toleration"} {
		if got := names.Of(kinds[0].Root.Field(field).Type.Member()).Name; got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
}

func FuzzReadAndName(f *testing.F) {
	f.Add(`{type: object, properties: {a: {type: array, items: {type: object, oneOf: [{required: [b]}], properties: {b: {default: 1}}}}}}`)
	f.Fuzz(func(_ *testing.T, text string) {
		var root any
		if yaml.Unmarshal([]byte(text), &root) == nil {
			for _, named := range Name(kindOf(root), Naming{Reserved: nothingReserved}).Declared {
				Demands(named.Type)
			}
		}
	})
}
