package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func read(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func TestEveryPlaceIsMaskedAndKnown(t *testing.T) {
	for _, text := range []string{
		`{kind: Secret, metadata: {name: kept}, data: {a: aHVudGVyMg==}}`,
		`{kind: Secret, stringData: {kept: hunter2}}`,
		`{kind: List, items: [{kind: ConfigMap, data: {a: kept}}, {kind: Secret, stringData: {a: hunter2}}]}`,
		`{kind: Secret, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Secret","stringData":{"kept":"hunter2"}}'}}}`,
		`{kind: KubernetesSecret, spec: {name: kept, data: '{"a": "aHVudGVyMg=="}'}}`,
		`{kind: KubernetesResourceInstance, spec: {resource_definition: "kind: ConfigMap\ndata: {a: kept}\n---\nkind: Secret\nstringData: {a: hunter2}"}}`,
		`{kind: KubernetesResourceInstance, spec: {name: kept, resource_definition: "kind: Secret\nstringData:\n hunter2\n: [" }}`,
		`{kind: KubernetesResourceInstance, spec: {name: kept, resource_definition: '{"kind":"ConfigMap"} {"kind":"Secret","stringData":{"a":"hunter2"}}'}}`,
		`{apiVersion: provision.davit.dev/v1, kind: MultiTierDeployment, spec: {volumes: [{name: kept, password: hunter2}]}}`,
	} {
		content := read(t, text)
		before := fmt.Sprint(content)
		masked := fmt.Sprint(Mask(content))
		if strings.Contains(masked, "hunter2") || strings.Contains(masked, "aHVudGVyMg") || !strings.Contains(masked, "kept") {
			t.Errorf("%s is masked as %s", text, masked)
		}
		if fmt.Sprint(content) != before {
			t.Errorf("Mask changed %s", text)
		}
		if got := NewRedactor(Values(content)...).Redact("login hunter2 failed"); got != "login *** failed" {
			t.Errorf("with %s a log reads %q", text, got)
		}
	}
}

func TestSettingsFileGivesOnlyItsCredentials(t *testing.T) {
	values := Values(read(t, `{kind: Secret, stringData: {a: '{"version": 1, "sources": [{"type": "proxy", "password": "hunter2"}]}'}}`))
	if len(values) != 2 || !slices.Contains(values, "hunter2") {
		t.Errorf("got %q", values)
	}
}

func TestRedact(t *testing.T) {
	for _, c := range [][]string{
		{"a bad name", "*** bad name", "a"},
		{"x abcdefghij y", "x *** y", "abcdefg", "defghij"},
		{"at second line", "at ***", "first line\nsecond line\n"},
		{"a-bc a-b", "***-bc ***", "a", "a-b"},
		{"nothing", "nothing", "", " "},
	} {
		if got := NewRedactor(c[2:]...).Redact(c[0]); got != c[1] {
			t.Errorf("%q becomes %q, want %q", c[0], got, c[1])
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		value := "SE" + rapid.String().Draw(t, "value") + "CRET"
		inJSON, _ := json.Marshal(value)
		got := NewRedactor(value).Redact(fmt.Sprintf("%s, %q, %s, %s", value, value, inJSON, base64.StdEncoding.EncodeToString([]byte(value))))
		if got != `***, "***", "***", ***` {
			t.Fatalf("got %q", got)
		}
	})
}

func TestRedactAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab-]{1,8}`), 0, 8).Draw(t, "values")
		text := rapid.StringMatching(`[ab-]{0,30}`).Draw(t, "text")
		want := []byte(text)
		for _, value := range values {
			for i := range text {
				if rest, found := strings.CutPrefix(text[i:], value); found && (len(value) >= shortValue || standsAlone(text[:i], rest)) {
					copy(want[i:], strings.Repeat("*", len(value)))
				}
			}
		}
		shown := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '*' }) }
		if got := NewRedactor(values...).Redact(text); !slices.Equal(shown(got), shown(string(want))) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestManySecretsAreHiddenQuickly(t *testing.T) {
	data := map[string]any{}
	for i := range 30_000 {
		data[fmt.Sprint("key-", i)] = fmt.Sprint("password-", i)
	}
	content, start := map[string]any{"kind": "Secret", "stringData": data}, time.Now()
	redactor := NewRedactor(Values(content)...)
	for key, masked := range Mask(content)["stringData"].(map[string]any) {
		if got := redactor.Redact(fmt.Sprint(data[key], " is wrong")); masked != Hidden || got != "*** is wrong" {
			t.Fatalf("%s is masked as %v and redacted as %q", key, masked, got)
		}
	}
	if took := time.Since(start); took > 10*time.Second {
		t.Errorf("took %s", took)
	}
}

func TestSuspectReadsUTF16WithoutAMark(t *testing.T) {
	if !Suspect(strings.Join(strings.Split(`{"kind":"Secret"`, ""), "\x00")) {
		t.Error("its line would be shown")
	}
}
