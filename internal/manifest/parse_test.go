package manifest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"davit.dev/davit/internal/diag"
)

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

func mustParse(t interface{ Fatalf(string, ...any) }, text string) []*Object {
	objects, findings := Parse("in.yaml", []byte(text))
	if findings != nil {
		t.Fatalf("%v in\n%s", findings, text)
	}
	return objects
}

func contents(objects []*Object) (all []map[string]any) {
	for _, o := range objects {
		all = append(all, o.Content)
	}
	return all
}

func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	for text, want := range map[string]any{
		"no": false, "On": true, "'no'": "no", "~": nil, "0644": int64(420), "0x1F": int64(31), "1_000": int64(1000), "1e3": int64(1000),
		"9007199254740993": int64(9007199254740993), "1.10": 1.1, "1.2.3": "1.2.3", "12:30": "12:30", "2024-01-02": "2024-01-02",
		"!!binary aGk=": "hi", "{on: 1}": map[string]any{"true": int64(1)}, "|\n  text": "text\n",
		"[&a {x: 1, z: 1}, {<<: *a, z: 2}]": []any{map[string]any{"x": int64(1), "z": int64(1)}, map[string]any{"x": int64(1), "z": int64(2)}},
	} {
		if got := mustParse(t, head+"value: "+text)[0].Content["value"]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %#v, want %#v", text, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	one := head + "data:\n  text: |\n    é\n    ---\n"
	clean := one + "---\n" + one
	object := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"text":"\u00e9\n---\n"}}`
	untyped := strings.Replace(object, `"apiVersion":"v1","kind":"ConfigMap",`, "", 1)
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return text
	}
	want := contents(mustParse(t, clean))
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + clean,
		"joined with cat":  "\ufeff" + one + "\ufeff---\n" + one,
		"PowerShell":       utf16(unicode.LittleEndian),
		"big-endian":       utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last newline":  strings.TrimSuffix(clean, "\n"),
		"empty documents":  "---\n---\n# none\n--- # here\n" + one + "...\n---  \nnull\n---\n" + one + "---",
		"directive":        "%YAML 1.1\n---\n" + clean,
		"JSON lines":       object + "\n" + object,
		"JSON run on":      object + object,
		"JSON array":       "[\n\t" + object + ",\n\t" + object + "\n]",
		"JSON, separated":  object + "\n---\n" + object,
		"List":             "apiVersion: v1\nitems:\n- " + object + "\n- " + object + "\nkind: List\nmetadata: {resourceVersion: ''}",
		"typed list":       `{"apiVersion":"v1","kind":"ConfigMapList","items":[` + untyped + "," + untyped + "]}",
		"after empty List": "{apiVersion: v1, kind: List, items: []}\n---\n" + clean,
	} {
		if got := contents(mustParse(t, text)); len(got) != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"x:\n  a: 1\n  b: 2\n  a: 3\n", 8, "on line 6 and again on line 8"},
		{"x: {on: 1, yes: 2}", 5, "quote `on` and `yes`"},
		{"kind: Pod\n", 5, "line of ---"},
		{"x:\n\ta: 1\n", 6, "not tabs"},
		{"x:\n  a: 1\n  b: 2\n  c:\n    - 1\n   d: 2\n", 10, "indentation"},
		{"x:\n  a: b: c\n", 6, "quote a value"},
		{"x: 1\nz: 'open\nw: 2\n", 6, "close the quotes"},
		{"x: 1\nz: *.example.com\n", 6, "quote the value"},
		{"x: 1\nz: *nowhere\n", 6, "unknown anchor"},
		{"x: {{ .Values.x }}\n", 5, "template"},
		{"x: 1\n<<<<<<< HEAD\nz: 1\n=======\n", 6, "merge conflict"},
		{"x:\u00a01\nz: 2\n", 5, "no-break"},
		{"```\n", 5, "Markdown"},
		{"---\n// note\n{\"a\": 1}", 7, "// comment"},
		{"x: caf\xe9\n", 5, "not UTF-8"},
		{"x: \x1b[0m\n", 5, "U+001B"},
		{"x: .inf\n", 5, "quote it"},
		{"x: &x [*x]\n", 5, "inside the value"},
		{"--- x: 1\n", 5, "line of its own"},
		{"...\nx: 1\n", 6, "line of ---"},
		{"---\n{\"a\": 1,\n \"a\": 2}", 7, "on line 6 and again on line 7"},
		{bomb, 10, "limit of 8 MiB"},
		{"x: " + strings.Repeat("[", 1<<20), 5, "limit of 200 levels"},
		{"x: &x " + strings.Repeat("[", 200) + strings.Repeat("]", 200), 5, "limit of 200 levels"},
		{"x:\n" + strings.Repeat("- ", 1<<20), 6, "limit of 200 levels"},
	} {
		_, findings := Parse("in.yaml", []byte(head+c.text))
		if len(findings) != 1 || findings[0].Line != c.line || !strings.Contains(findings[0].Message+findings[0].Fix, c.want) {
			t.Errorf("%.60q: got %v, want line %d and %q", c.text, findings, c.line, c.want)
		}
	}
	mustParse(t, head+"x: "+strings.Repeat("[", 199)+strings.Repeat("]", 199))
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := os.WriteFile(path, []byte(head), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	input, err := Load(context.Background(), []string{path}, Options{})
	if err != nil || len(input.Findings) != 1 || input.Findings[0].Rule != "limit" {
		t.Fatalf("got %+v, %v", input, err)
	}
}

func TestLargeInputKeepsOrderAndPlaces(t *testing.T) {
	const count = 3000
	for name, form := range map[string]struct{ start, each, between, end string }{
		"documents": {"\n\n", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: o%d}\n", "---\n", ""},
		"List":      {"apiVersion: v1\nitems:\n", "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: o%d}\n\n", "", "kind: List\n"},
		"JSON List": {"{\"kind\": \"List\",\n\"items\": [\n", "  {\"apiVersion\": \"v1\",\n\"kind\": \"ConfigMap\",\n\"metadata\": {\"name\": \"o%d\"}\n}", ",\n", "]}"},
	} {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = fmt.Sprintf(form.each, i)
		}
		stdin := strings.NewReader(form.start + strings.Join(parts, form.between) + form.end)
		input, err := Load(context.Background(), []string{"-"}, Options{Stdin: stdin})
		if err != nil || input.Findings != nil || len(input.Objects()) != count {
			t.Fatalf("%s: %v, %v", name, err, input.Findings)
		}
		for i, o := range input.Objects() {
			ref := o.Ref()
			if again := ref.Object(); ref.kept != nil || again.Name() != fmt.Sprint("o", i) || o.Position.Line != 3+4*i || again.Locate("metadata.name").Line != 5+4*i {
				t.Fatalf("%s: item %d is %s at %s, its name at %s", name, i, again, o.Position, again.Locate("metadata.name"))
			}
		}
	}
}

func TestLocateTakesEverySpelling(t *testing.T) {
	o := mustParse(t, `# comment
apiVersion: v1
kind: Pod
metadata:
  labels:
    app: a
    app.kubernetes.io/name: b
spec:
  containers:
  - &first
    name: one
    image: a
    ports: [{containerPort: 80}, {containerPort: 81}]
  - <<: *first
    name: two
  on: 1
`)[0]
	for field, want := range map[string]string{
		"": "2:1", "status.phase": "2:1", "metadata.name": "4:1",
		"metadata.labels[app.kubernetes.io/name]": "7:5", "metadata.labels.app.kubernetes.io/name": "7:5",
		"spec.containers[1]": "14:5", "spec.containers[1].name": "15:5", "spec.containers[1].image": "12:5", "spec.containers[7].name": "9:3",
		`.spec.containers[name="one"].ports[containerPort=81,protocol="TCP"]`: "13:34", "spec.true": "16:3",
	} {
		if got := o.Locate(field).String(); got != "in.yaml:"+want {
			t.Errorf("%s is at %s, want %s", field, got, want)
		}
	}
}

func TestFindingsHideSecrets(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\n"
	for _, text := range []string{
		secret + "stringData: {a: \"x\n  hunter2\", b: hunter2}\nmetadata: {name: a}",
		secret + "metadata: {annotations: {x: &v hunter2}}\nstringData: {a: *v}",
		secret + "metadata: {annotations: &v {a: hunter2}}\nstringData: {<<: *v}",
		secret + "data:\n  a: # hunter2\n    aHVudGVyMg==",
		secret + "data: hunter2",
		"{apiVersion: v1, kind: Secert, data: {a: hunter2}}",
		secret + "spec: {data: {a: [hunter2]}}",
		secret + `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Secret","stringData":{"a":"hunter2"}}'}}`,
		"apiVersion: xos.davit.dev/v1\nkind: KubernetesSecret\nspec: {data: '{\"a\": \"aHVudGVyMg==\"}', name: a}",
		"apiVersion: xos.davit.dev/v1\nkind: KubernetesResourceInstance\nspec: {resource_definition: \"kind: Secret\\nstringData: {a: hunter2}\"}",
		"apiVersion: provision.davit.dev/v1\nkind: MultiTierDeployment\nspec: {volumes: [{name: a, password: hunter2, path: b}]}",
	} {
		o := mustParse(t, text)[0]
		eachField(o.Content, "", func(field string) {
			f := o.Finding(diag.Error, field, "test", "expected string, got hunter2")
			if shown := f.Message + f.Excerpt + f.Fix; strings.Contains(shown, "hunter2") || strings.Contains(shown, "aHVudGVyMg") {
				t.Errorf("%s of %q shows %q", field, text, shown)
			}
		})
	}
}

func TestUnreadableFilesShowALineOnlyIfItIsSafe(t *testing.T) {
	for text, want := range map[string]string{
		head + "data:\n  a: b: c":                               "  a: b: c",
		"kind: Secret\ndata:\n  a: hunter2: c":                  "",
		"knd: Secret\ndata:\n  a: hunter2: c":                   "",
		"kind: Secret\ndata:\n  a: x\n  a: hunter2":             "  a: ***",
		"kind: Secret\ndata: {a: hunter2, a: x}":                "",
		"kind: Secret\ndata:\n  a: !!int hunter2":               "",
		"kind: Secret\n---\na: |\n    x\n  hunter2: [":          "",
		"- op: add\n  path: /data/a\n  value: hunter2: c":       "",
		"secretGenerator:\n- literals: [a=hunter2: b: c]":       "",
		`{"kind": "Secret", "data": {"a": "hunter2" "b": "c"}}`: "",
	} {
		_, findings := Parse("in.yaml", []byte(text))
		if f := findings[len(findings)-1]; f.Excerpt != want || strings.Contains(f.Message+f.Fix, "hunter2") {
			t.Errorf("%q: got %#v", text, f)
		}
	}
}

func eachField(value any, field string, visit func(string)) {
	visit(field)
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			eachField(entry, field+"."+key, visit)
		}
	case []any:
		for i, item := range value {
			eachField(item, fmt.Sprintf("%s[%d]", field, i), visit)
		}
	}
}

func TestBareValueBecomesASpec(t *testing.T) {
	stdin := strings.NewReader("name: Shop_One\nvolumes:\n- {name: a, password: hunter2}\n")
	input, err := Load(context.Background(), []string{"-"}, Options{Kind: "multitierdeployment", Stdin: stdin})
	if err != nil {
		t.Fatal(err)
	}
	o := input.Objects()[0]
	f := o.Finding(diag.Error, "spec.volumes[0].name", "test", "bad")
	if o.String() != "MultiTierDeployment shop-one" || o.APIVersion() != "provision.davit.dev/v1" || f.Line != 3 || f.Excerpt != "- {name: a, password: ***" {
		t.Errorf("got %s, %#v", o, f)
	}
}

func anyValue(t *rapid.T, depth int) any {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-0-9a-fxo_.: \n\t#]{0,6}`), rapid.SampledFrom([]string{"no", "y", "~", "<<", "=", "1e3", "---", "a\n---\nb", "2001-01-01", "0o7"}))
	switch rapid.IntRange(0, 3+min(depth, 2)).Draw(t, "kind") {
	case 0, 1:
		return text.Draw(t, "text")
	case 2:
		return rapid.Int64().Draw(t, "integer")
	case 3:
		return rapid.SampledFrom([]any{nil, true, 0.1, 1e-7, 1.5e300, 123456789.125}).Draw(t, "other")
	case 4:
		return []any{anyValue(t, depth-1), anyValue(t, depth-1)}
	}
	return map[string]any{text.Draw(t, "key"): anyValue(t, depth-1)}
}

func TestWrittenObjectsReadBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := New(map[string]any{"apiVersion": "v1", "kind": "Thing", "spec": anyValue(t, 4)}, diag.Position{})
		var asYAML, asJSON bytes.Buffer
		if WriteYAML(&asYAML, []*Object{o, o}) != nil || WriteJSON(&asJSON, []*Object{o, o}) != nil {
			t.Fatal("cannot write")
		}
		for _, text := range []string{asYAML.String(), asJSON.String()} {
			if got := contents(mustParse(t, text)); !reflect.DeepEqual(got, []map[string]any{o.Content, o.Content}) {
				t.Fatalf("%q reads as %#v, want %#v", text, got, o.Content)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(head + "data: &d {a: 1}\nx: {<<: *d}\n---\n{\"kind\":\"List\",\"items\":[{\"kind\":\"Secret\",\"apiVersion\":\"v1\",\"data\":{\"a\":1}}]}")
	f.Add("apiVersion: v1\nkind: Secret\ndata:\n  a: ENC[AES256_GCM,data:x,type:str]\nsops: {mac: x}\n")
	f.Fuzz(func(t *testing.T, text string) {
		objects, findings := Parse("in.yaml", []byte(text))
		for _, o := range objects {
			eachField(o.Ref().Object().Content, "", func(field string) { findings = append(findings, o.Finding(diag.Error, field, "test", "string")) })
		}
		for _, finding := range findings {
			if finding.Line < 1 || finding.Column < 1 {
				t.Fatalf("no place: %#v", finding)
			}
		}
	})
}
