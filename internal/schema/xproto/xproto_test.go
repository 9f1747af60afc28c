package xproto

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"davit.dev/davit/internal/diag"
)

func read(sources ...string) ([]CRD, []diag.Finding) {
	var files []File
	for i, source := range sources {
		files = append(files, File{fmt.Sprintf("%c.xproto", 'a'+i), []byte(source)})
	}
	return Read(files)
}

// schemaAt follows a path such as spec.name through the properties of the last model.
func schemaAt(t interface{ Fatalf(string, ...any) }, path string, sources ...string) map[string]any {
	crds, findings := read(sources...)
	if len(crds) == 0 {
		t.Fatalf("no CRD: %v", findings)
	}
	version := crds[len(crds)-1].Content["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)
	schema, _, _ := unstructured.NestedMap(version, strings.Split("schema.openAPIV3Schema.properties."+strings.ReplaceAll(path, ".", ".properties."), ".")...)
	return schema
}

func TestFields(t *testing.T) {
	for declaration, want := range map[string]string{
		`required string f = 1 [max_length = 8, help_text = "A \"b\""]`:         `{"description":"A \"b\"","maxLength":8,"minLength":1,"type":"string"}`,
		`required string f = 1 [blank = True, text = True,]`:                    `{"type":"string"}`,
		`optional string f = 1 [choices = "((None, 'No'), ('a', 'A, or b'),)"]`: `{"enum":["a"],"type":"string"}`,
		`optional int32 f = 1 [choices = "[(-1, 'Less'), (2, u'Two')]"]`:        `{"enum":[-1,2],"format":"int32","type":"integer"}`,
		`optional int32 f = 1 [min_value = -5, max_value = 5, default = "3"]`:   `{"default":3,"format":"int32","maximum":5,"minimum":-5,"type":"integer"}`,
		`optional uint32 f = 1`:                                            `{"format":"int64","maximum":4294967295,"minimum":0,"type":"integer"}`,
		`optional float f = 1 [default = 2.5e-1]`:                          `{"default":0.25,"type":"number"}`,
		`required bool f = 1 [default = "True"]`:                           `{"default":true,"type":"boolean"}`,
		`optional string f = 1 [content_type = "date", default = "now()"]`: `{"format":"date-time","type":"string"}`,
		`optional string f = 1 [default = "long", max_length = 2]`:         `{"maxLength":2,"type":"string"}`,
		`optional string f = 1 [default = None]`:                           `{"type":"string"}`,
		`enum E { X = 0; Y = 1; } optional E f = 1 [default = Y]`:          `{"default":"Y","enum":["X","Y"],"type":"string"}`,
		`optional manytoone f->Site:nodes = 1:1001`:                        `{"description":"Links by name to Site in the same namespace (reverse name nodes).","maxLength":253,"type":"string"}`,
		`optional manytoone f:Site->nodes = 1`:                             `{"description":"Links by name to Site in the same namespace (reverse name nodes).","maxLength":253,"type":"string"}`,
		`optional manytomany f->Site/Through = 1 []`:                       `{"description":"Links by name to Site in the same namespace.","items":{"maxLength":253,"type":"string"},"type":"array","x-kubernetes-list-type":"set"}`,
	} {
		if got, _ := json.Marshal(schemaAt(t, "spec.f", "message M { "+declaration+"; }")); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", declaration, got, want)
		}
	}
}

func TestInheritanceAcrossFiles(t *testing.T) {
	sources := []string{
		"\ufeffmessage Base {\r\n option abstract = True;\r\n required string name = 1;\r\n required int32 size = 2;\r\n required string state = 3 [feedback_state = True];\r\n}",
		"some/path/b.xproto\n\nmessage Leaf::guard (Base, Mixin) { optional bool size = 1; }",
	}
	if got := fmt.Sprint(schemaAt(t, "spec", sources...)["required"]); got != "[name]" {
		t.Errorf("required: %s", got)
	}
	if schemaAt(t, "spec.size", sources...)["type"] != "boolean" || schemaAt(t, "spec.state", sources...) != nil || schemaAt(t, "status.state", sources...) == nil {
		t.Errorf("wrong fields: %v", schemaAt(t, "spec", sources...))
	}
	if schemaAt(t, "status.backend_code", "message Mine (ServiceInstance) {}") == nil {
		t.Error("davit's own bases do not stand in")
	}
}

func TestFindings(t *testing.T) {
	for source, want := range map[string]string{
		"message M {\n  required string a = 1\n}":                         `error a.xproto:3:1: expected ";", found "}"`,
		"message M {\n  string a = 1;\n}":                                 `error a.xproto:2:3: expected required, optional`,
		"message M {":                                                     `error a.xproto:2:1: expected required, optional, repeated, option or "}" in M, found the end of the file`,
		"option a = \"b;\n":                                               `error a.xproto:1:12: this string has no closing "`,
		"option a = \"\xe9\";":                                            `error a.xproto:1:13: this character is not UTF-8`,
		"/* é":                                                            `error a.xproto:1:1: this /* has no closing */`,
		"policy p < a -> (b >":                                            `error a.xproto:1:17: this ( has no closing )`,
		"policy p < a -> b":                                               `error a.xproto:1:10: this < has no closing >`,
		"policy p < {{ len(obj.a) > 1 }} -> b = \">\" >":                  `warning a.xproto:1:8: policy p is not carried over`,
		"message M { optional strng a = 1; }":                             `error a.xproto:1:22: unknown type strng`,
		"message M { optional M a = 1; }":                                 `error a.xproto:1:22: M contains itself`,
		"message A (B) {} message B (A) {}":                               `error a.xproto:1:29: A inherits from itself`,
		"message M {} message M {}":                                       `error a.xproto:1:22: M would be ms.models.xos.davit.dev, as is the model at a.xproto:1:9`,
		"message M { optional bool a = 1; optional bool a = 2; }":         `error a.xproto:1:48: M has two fields named a`,
		"message M { optional int32 a = 1 [default = \"x\"]; }":           `error a.xproto:1:45: the default, "x", is not a valid int32`,
		"message M { optional string a = 1 [choices = \"('a', 'b')\"]; }": `error a.xproto:1:46: choices must be pairs`,
		"message M { optional string a = 1 [max_length = 0]; }":           `error a.xproto:1:49: max_length must be`,
		"option app_label = \"a b\"; message M {}":                        `error a.xproto:1:20: "a b.xos.davit.dev" cannot be an API group`,
		strings.Repeat("message M {", 100_000):                            `error a.xproto:1:372: messages are nested more than 32 deep`,
	} {
		_, findings := read(source)
		if len(findings) != 1 || !strings.HasPrefix(string(findings[0].Severity)+" "+findings[0].Error(), want) {
			t.Errorf("%.80q\n got %v\nwant %s", source, findings, want)
		}
	}
}

func TestTypesThatMultiplyAreRefused(t *testing.T) {
	source := "message T30 { option abstract = True; }"
	for i := range 30 {
		source += fmt.Sprintf("message T%d { optional T%d a = 1; optional T%[2]d b = 2; }", i, i+1)
	}
	if _, findings := read(source); !strings.Contains(fmt.Sprint(findings), "more than 10000 fields") {
		t.Error(findings)
	}
}

func TestModelsThatMultiplyAreRefused(t *testing.T) {
	for helpBytes, heirs := range map[int]int{1 << 20: 100, 1: 20_000} {
		var source strings.Builder
		fmt.Fprintf(&source, "message Base { optional string a = 1 [help_text = %q]; }", strings.Repeat("a", helpBytes))
		for i := range heirs {
			fmt.Fprintf(&source, "message M%d (Base) {}", i)
		}
		if _, findings := read(source.String()); len(findings) != 1 || !strings.Contains(findings[0].Message, "more than 32 MiB") {
			t.Error(findings)
		}
	}
}

func TestAnyHelpTextSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, 40, -1).Draw(t, "text")
		if got := schemaAt(t, "spec.f", fmt.Sprintf("message M { optional bool f = 1 [help_text = %q]; }", text))["description"]; got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(`option name = "a"; policy p < a -> {{ b }} > message M::p (Service) { required manytoone a->B/C:d = 1:1001 [choices = "(('a', 'A'),)", default = -1]; }`)
	f.Fuzz(func(t *testing.T, source string) {
		crds, findings := read(source)
		for _, finding := range findings {
			if finding.Line < 1 || finding.Column < 1 {
				t.Errorf("no position: %v", finding)
			}
		}
		if _, err := json.Marshal(crds); err != nil || diag.HasErrors(findings) && crds != nil {
			t.Errorf("CRDs %v, %v with %v", crds, err, findings)
		}
	})
}
