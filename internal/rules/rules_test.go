package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func TestShippedRulesCompile(t *testing.T) {
	for _, r := range shipped() {
		if err := r.compile(); err != nil {
			t.Errorf("%s %v: %v", r.Group, r.Kinds, err)
		}
	}
}

func TestMiniClusterChecks(t *testing.T) {
	const one = "containers: [{image: x}], "
	for _, c := range []struct{ version, spec, field string }{
		{"v1alpha1", one + "size: 2, maxSize: 2, users: [{password: '12345678'}], volumes: {a: {path: /a}}", ""},
		{"v1alpha2", "containers: [{runFlux: true}, {name: side, commands: {pre: x}}], maxSize: null", ""},
		{"v1alpha2", one + "size: 0", "spec.size"},
		{"v1alpha2", one + "size: 3, maxSize: 2", "spec.maxSize"},
		{"v1alpha2", one + "minSize: 2", "spec.minSize"},
		{"v1alpha2", one + "backoffLimit: -1", "spec.backoffLimit"},
		{"v1alpha2", one + "services: [{image: x}]", "spec.services[0].name"},
		{"v1alpha2", one + "services: [{name: a, commands: {workerPre: x, post: z}}]", "spec.services[0].commands[workerPre]"},
		{"v1alpha2", one + "flux: {bursting: {hostlist: a, clusters: [{}]}}", "spec.flux.bursting.hostlist"},
		{"v1alpha2", "containers: [{launcher: true, batch: true}]", "spec.containers[0].launcher"},
		{"v1alpha2", "containers: [{name: a}, {name: b}]", "spec.containers"},
		{"v1alpha2", "containers: [{runFlux: true}, {image: x}]", "spec.containers[1].name"},
		{"v1alpha2", "containers: [{command: a, commands: {script: b}}]", "spec.containers[0].commands.script"},
		{"v1alpha2", one + "services: [{name: a, volumes: {v: {hostPath: /v}}}]", "spec.services[0].volumes[v].path"},
		{"v1alpha1", one + "users: [{password: '123456789'}]", "spec.users[0].password"},
		{"v1alpha1", "containers: [{runFlux: true}, {name: b, commands: {post: x}}]", "spec.containers[1].commands"},
		{"v1alpha1", "containers: [{volumes: {data: {path: /d}}}]", "spec.containers[0].volumes[data]"},
		{"v1alpha1", one + "volumes: {data: {storageClass: gcs}}", "spec.volumes[data].secret"},
		{"v1alpha1", "containers: [{existingVolumes: {data: {path: /d}}}]", "spec.containers[0].existingVolumes[data]"},
	} {
		var object map[string]any
		if err := yaml.Unmarshal([]byte("spec: {"+c.spec+"}"), &object); err != nil {
			t.Fatal(err)
		}
		var fields []string
		for _, violation := range new(Set).Check(schema.GroupVersionKind{Group: "flux-framework.org", Version: c.version, Kind: "MiniCluster"}, object, nil) {
			if fields = append(fields, violation.Field); violation.Err != nil {
				t.Errorf("%s: %v", c.spec, violation.Err)
			}
		}
		if want := slices.DeleteFunc([]string{c.field}, func(s string) bool { return s == "" }); !slices.Equal(fields, want) {
			t.Errorf("%s: got %v, want %v", c.spec, fields, want)
		}
	}
}

func TestASlipInARuleFileIsPlaced(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nversion: 1\n```\n":                   "rules.yaml:1",
		"version: 1\nrules:\n\t- group: example.com\n": "rules.yaml:3",
		"# a role\napiVersion: v1\nrules: []\n":        "rules.yaml:2:1: this is not a rule file",
		"- group: example.com\n":                       "rules.yaml:1:1: this is not a rule file",
		"version: 1\nrules:\n- kind: Gadget\n":         "rules.yaml: line 3: unknown field `kind`",
		"version: 1\nrules:\n- kinds: Gadget\n":        "rules.yaml: line 3: expected a list",
	} {
		path := filepath.Join(t.TempDir(), "rules.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzParse checks that a rule file is either refused or safe to run.
func FuzzParse(f *testing.F) {
	restate, _ := shippedFiles.ReadFile("shipped/restate.yaml")
	f.Add(restate)
	f.Add([]byte("{version: 1, rules: [{group: a, checks: [{name: n, each: '[*]..x', rule: item, message: m}, null]}, null]}"))
	f.Add([]byte("{version: 1, rules: [{group: a, readiness: {ready: &e 'true', failed: *e, message: null}}]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, _ := parse(data)
		for _, r := range rules {
			if r.compile() != nil {
				continue
			}
			object := map[string]any{"spec": map[string]any{"x": []any{int64(1), nil}}}
			for _, violation := range (&Set{[]rule{r}}).Check(schema.GroupVersionKind{Group: r.Group}, object, object) {
				if violation.Name == "" || violation.Message == "" {
					t.Errorf("a violation that says nothing: %+v", violation)
				}
			}
		}
	})
}
