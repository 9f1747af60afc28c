package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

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

func TestSuspectReadsUTF16WithoutAMark(t *testing.T) {
	if !Suspect(strings.Join(strings.Split(`{"kind":"Secret"`, ""), "\x00")) {
		t.Error("its line would be shown")
	}
}
