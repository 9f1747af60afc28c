package terraform

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestFluxAndRestateExamplesComeBackEqual(t *testing.T) {
	seeds := testkit.Shared(t, "corpus", "seeds")
	var args []string
	var want []any
	examples, _ := filepath.Glob(filepath.Join(seeds, "*", "[ve]*", "*.yaml"))
	examples = slices.DeleteFunc(examples, func(path string) bool { return strings.Contains(path, "xproto") })
	for _, path := range examples {
		text := testkit.Read(t, path)
		if filepath.Base(path) == "bursting-secrets.yaml" {
			// It repeats a key, for which davit refuses a file.
			text = strings.Replace(text, "  interactive: true\n", "", 1)
			path = testkit.Write(t, filepath.Join(t.TempDir(), "bursting-secrets.yaml"), text)
		}
		args, want = append(args, path), append(want, parseYAML(t, text)...)
	}
	crds, _ := filepath.Glob(filepath.Join(seeds, "*", "*.yaml"))
	for _, path := range crds {
		args = append(args, "--crds", path)
	}
	if len(examples) < 17 {
		t.Fatalf("found only %d examples", len(examples))
	}
	for _, tool := range []string{"tofu", "terraform"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			m := generate(t, tool, args...)
			if m.warnings != "" {
				t.Errorf("not every example is typed:\n%s", m.warnings)
			}
			m.must("fmt", "-check")
			m.mustGiveBack(want)
		})
	}
}

func TestValidObjectsComeBackEqual(t *testing.T) {
	t.Parallel()
	records := corpus(t, 10, func(r testkit.Verdict) bool { return r.Valid && r.Change == "none" })
	var want []any
	for _, record := range records {
		want = append(want, parseJSON(t, record.Object))
	}
	m := generateRecords(t, records)
	m.mustGiveBack(want)
	untyped := strings.Count(testkit.Read(t, filepath.Join(m.dir, "outputs.tf")), "data.k8s_manifest.")
	t.Logf("%d objects, of which %d are not typed", len(records), untyped)
	if untyped*20 > len(records) {
		t.Errorf("too many are not typed:\n%s", m.warnings)
	}
}

func TestValidateGivesTheServersVerdict(t *testing.T) {
	t.Parallel()
	records := corpus(t, 40, func(r testkit.Verdict) bool {
		var head struct{ APIVersion, Kind string }
		_ = json.Unmarshal(r.Object, &head)
		// The removed APIs have no data source.
		return r.Change != "none" && head.Kind != "" && !strings.Contains(head.APIVersion, "beta")
	})
	m := generateRecords(t, records)
	var report struct {
		Diagnostics []struct {
			Severity, Summary, Detail string
			Range                     struct{ Filename string }
		}
	}
	if err := json.Unmarshal([]byte(m.run("validate", "-json").Stdout), &report); err != nil {
		t.Fatal(err)
	}
	refused := map[string]string{}
	for _, d := range report.Diagnostics {
		if d.Severity == "error" {
			refused[d.Range.Filename] = d.Summary + ": " + d.Detail
		}
	}
	labels := regexp.MustCompile(`data\.\w+\.(\w+)\.yaml`).FindAllStringSubmatch(testkit.Read(t, filepath.Join(m.dir, "outputs.tf")), -1)
	if len(labels) != len(records) {
		t.Fatalf("%d data sources for %d objects", len(labels), len(records))
	}
	for i, record := range records {
		if why := refused[labels[i][1]+".tf"]; record.Valid != (why == "") {
			t.Errorf("%s, %s: the server says valid=%v, and tofu %q", record.Source, record.Change, record.Valid, why)
		}
	}
	t.Logf("%d objects, of which %d are refused", len(records), len(refused))
}

func TestReportedTrapsComeBackEqual(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "corpus", "reports"), "*.yaml"))
	paths = slices.DeleteFunc(paths, func(path string) bool {
		text := testkit.Read(t, path)
		return !strings.Contains(text, "CustomResourceDefinition") || strings.Contains(text, "# expect: invalid")
	})
	var want []any
	for _, path := range paths {
		want = append(want, parseYAML(t, testkit.Read(t, path))...)
	}
	m := generate(t, "tofu", paths...)
	if m.warnings != "" {
		t.Errorf("not every object is typed:\n%s", m.warnings)
	}
	m.mustGiveBack(want)
}

type attributes map[string]struct {
	Description string
	Nested      struct{ Attributes attributes } `json:"nested_type"`
}

// schemasWith returns what tofu makes of the provider's schema, by data source.
func schemasWith(t *testing.T, crds string) map[string]attributes {
	t.Helper()
	m := generate(t, "tofu", testkit.Write(t, filepath.Join(t.TempDir(), "one.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: one}}"))
	m.env = append(m.env, "DAVIT_CRDS="+crds)
	var listing struct {
		Providers map[string]struct {
			Sources map[string]struct {
				Block struct{ Attributes attributes }
			} `json:"data_source_schemas"`
		} `json:"provider_schemas"`
	}
	if err := json.Unmarshal([]byte(m.must("providers", "schema", "-json")), &listing); err != nil {
		t.Fatal(err)
	}
	schemas := map[string]attributes{}
	for name, source := range listing.Providers["davit.dev/davit/davit"].Sources {
		schemas[name] = source.Block.Attributes
	}
	return schemas
}

func TestEveryCRDGivesASchema(t *testing.T) {
	t.Parallel()
	wide, flux := testkit.Shared(t, "corpus", "crds-wide"), testkit.Shared(t, "corpus", "seeds", "flux", "crd-v1alpha1.yaml")
	schemas := schemasWith(t, wide+string(filepath.ListSeparator)+flux)

	t.Run("each CRD has its data source", func(t *testing.T) {
		letters := strings.NewReplacer("_", "", ".", "", "-", "")
		have := map[string]bool{}
		for name := range schemas {
			have[letters.Replace(name)] = true
		}
		paths, _ := filepath.Glob(filepath.Join(wide, "*", "*.yaml"))
		for _, path := range paths {
			spec := parseYAML(t, testkit.Read(t, path))[0].(map[string]any)["spec"].(map[string]any)
			kind, version := spec["names"].(map[string]any)["kind"], spec["versions"].([]any)[0].(map[string]any)["name"]
			if !have[letters.Replace(strings.ToLower("k8s"+spec["group"].(string)+kind.(string)+version.(string)+"manifest"))] {
				t.Errorf("%s has none", path)
			}
		}
		if len(paths) < 280 {
			t.Errorf("found only %d CRDs", len(paths))
		}
	})

	t.Run("the MiniCluster has every attribute of metio/k8s", func(t *testing.T) {
		lines := strings.Split(testkit.Read(t, testkit.Shared(t, "seeds", "002_901cadc35633422e.txt")), "\n")
		tag := regexp.MustCompile(`tfsdk:"(\w+)"`)
		// A struct's tag follows its fields, so go upwards.
		open, found := []attributes{schemas["k8s_flux_framework_org_mini_cluster_v1alpha1_manifest"]}, 0
		for _, line := range slices.Backward(lines) {
			if match := tag.FindStringSubmatch(line); match != nil {
				attribute, present := open[len(open)-1][match[1]]
				if found++; !present {
					t.Errorf("missing: %s", line)
				}
				if strings.HasPrefix(strings.TrimSpace(line), "}") {
					open = append(open, attribute.Nested.Attributes)
				}
			} else if strings.HasSuffix(line, "struct {") && len(open) > 1 {
				open = open[:len(open)-1]
			}
		}
		if found < 169 {
			t.Errorf("compared only %d attributes", found)
		}
	})

	t.Run("descriptions reach editors", func(t *testing.T) {
		for source, want := range map[string][2]string{
			"k8s_flux_framework_org_mini_cluster_v1alpha1_manifest": {"size", "Default if undefined: `1`"},
			"k8s_apps_deployment_v1_manifest":                       {"replicas", "Number of desired pods"},
		} {
			if got := schemas[source]["spec"].Nested.Attributes[want[0]].Description; !strings.Contains(got, want[1]) {
				t.Errorf("%s: %q lacks %q", source, got, want[1])
			}
		}
	})
}
