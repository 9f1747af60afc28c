package screen

import (
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"pgregory.net/rapid"
)

const schemaText = `
type: object
x-kubernetes-validations: [{rule: "!has(self.a) || !has(self.b) || self.a <= size(self.b)"}]
properties:
  a: {type: integer, minimum: 0, x-kubernetes-validations: [{rule: self != 2}, {rule: self == oldSelf}]}
  b:
    type: array
    maxItems: 2
    items:
      type: object
      required: [a]
      x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self.a != 1", optionalOldSelf: true}]
      properties: {a: {type: integer, nullable: true}}
  c-d:
    type: object
    maxProperties: 2
    additionalProperties: {type: string, pattern: ^x, x-kubernetes-validations: [{rule: size(self) < 2}]}
  costly:
    type: array
    items:
      type: array
      items: {type: integer}
      x-kubernetes-validations: [{rule: "self.all(x, self.all(y, x == y))"}]
`

func compare(t *testing.T) func(fatalf func(string, ...any), object map[string]any) (valid bool) {
	var external apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	if err := yaml.Unmarshal([]byte(schemaText), &external); err != nil {
		t.Fatal(err)
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		t.Fatal(err)
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		t.Fatal(err)
	}
	full, openAPI, err := validation.NewSchemaValidator(&props)
	if err != nil {
		t.Fatal(err)
	}
	fullRules, rules, root := cel.NewValidator(structural, true, celconfig.PerCallLimit), NewRules(structural), newSchemaNode(openAPI)
	return func(fatalf func(string, ...any), object map[string]any) bool {
		fits := full.Validate(object).IsValid()
		if root().passes(object) != fits {
			fatalf("the schema's screen differs from the server's %v on %v", fits, object)
		}
		errs, _ := fullRules.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
		if rules.Pass(object) != (len(errs) == 0) {
			fatalf("the rules' screen differs from the server's %v", errs)
		}
		return fits && len(errs) == 0
	}
}

func TestScreensAgreeWithTheServer(t *testing.T) {
	agree := compare(t)
	number := rapid.SampledFrom([]any{nil, int64(-1), int64(0), int64(1), int64(2), int64(3), "x"})
	item := rapid.MapOf(rapid.Just("a"), number).AsAny()
	fields := map[string]*rapid.Generator[any]{
		"a":   number,
		"b":   rapid.SliceOfN(item, 0, 3).AsAny(),
		"c-d": rapid.MapOf(rapid.SampledFrom([]string{"p", "q", "r"}), rapid.SampledFrom([]any{"x", "x", "xx", "y", nil})).AsAny(),
	}
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{}
		for _, name := range []string{"a", "b", "c-d"} {
			if rapid.Bool().Draw(t, "has") {
				object[name] = fields[name].Draw(t, name)
			}
		}
		agree(t.Fatalf, object)
	})
}

func TestCostLimitHolds(t *testing.T) {
	agree := compare(t)
	for size, want := range map[int]bool{10: true, 500: false} {
		if got := agree(t.Fatalf, map[string]any{"costly": []any{slices.Repeat([]any{int64(1)}, size)}}); got != want {
			t.Errorf("%d items: valid is %v", size, got)
		}
	}
}
