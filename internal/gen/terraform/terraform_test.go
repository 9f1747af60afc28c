package terraform

import (
	"flag"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"pgregory.net/rapid"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still override it.
	os.Exit(m.Run())
}

func TestNamesAreThoseOfMetio(t *testing.T) {
	for want, gvk := range map[string][3]string{
		"config_map_v1": {"", "v1", "ConfigMap"},
		"flux_framework_org_mini_cluster_v1alpha1": {"flux-framework.org", "v1alpha1", "MiniCluster"},
		"gateway_networking_k8s_io_http_route_v1":  {"gateway.networking.k8s.io", "v1", "HTTPRoute"},
		"apps_3scale_net_api_manager_v1alpha1":     {"apps.3scale.net", "v1alpha1", "APIManager"},
		"a_my_sqlv_net_rule_v1":                    {"a", "v1", "MySQLVNetRule"},
		"a_dex_o_auth2_client_v1":                  {"a", "v1", "DexOAuth2Client"},
	} {
		if got := DataSourceName(gvk[0], gvk[1], gvk[2]); got != "k8s_"+want+"_manifest" {
			t.Errorf("%v gives %s, want %s", gvk, got, want)
		}
	}
	for field, want := range map[string]string{
		"$ref": "dollarref", "3scale": "threescale", "2fa": "twofa", "podCIDRs": "pod_cidrs", "clusterIPs": "cluster_i_ps",
		"hostIPC": "host_ipc", "-verbose": "verbose", "net/max.conns": "net_max_conns", "-": "unnamed",
		"provisioner": "k8s_provisioner", "dependsOn": "k8s_depends_on", "yaml": "k8s_yaml",
	} {
		if got := attributeName(field, true); got != want {
			t.Errorf("%q gives %s, want %s", field, got, want)
		}
	}
	if got := distinct([]string{"a", "a", "a_2", "a"}); !slices.Equal(got, []string{"a", "a_3", "a_2", "a_4"}) {
		t.Error(got)
	}
}

func TestSnakeCaseFollowsItsDefinition(t *testing.T) {
	words, capitals, signs := regexp.MustCompile(`(.)([A-Z][a-z]+)`), regexp.MustCompile(`([a-z0-9])([A-Z])`), regexp.MustCompile(`[-./:]`)
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[abAB1_./-]{1,10}`), 20, 20).Draw(t, "names") {
			want := capitals.ReplaceAllString(words.ReplaceAllString(name, "${1}_$2"), "${1}_$2")
			if want = strings.ToLower(signs.ReplaceAllString(want, "_")); snakeCase(name) != want {
				t.Fatalf("%q gives %q, want %q", name, snakeCase(name), want)
			}
		}
	})
}

func texts() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"$", "%", "{", "}", "~", `"`, `\`, "\n", "\n", "\r", "\t", " ", "EOT", "for", "0", "8", "-", ".", "é", "\u0303", "😀", "\x00", "\x7f", "\u0085", "<<", "#", ": ", "number(", "number(8)", ")",
	})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 8), func(parts []string) string { return strings.Join(parts, "") })
}

func values(depth int) *rapid.Generator[any] {
	fractions := rapid.Float64().Filter(func(f float64) bool { return f != math.Trunc(f) })
	options := []*rapid.Generator[any]{texts().AsAny(), texts().AsAny(), rapid.Int64().AsAny(), fractions.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		options = append(options, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(), rapid.MapOfN(texts(), values(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(options...)
}

// evaluate does what Terraform does with an attribute of a type, once `fmt` has nothing to change.
func evaluate(t *rapid.T, text string, as *Type) any {
	text = "data {\n" + text + "}\n"
	if formatted := hclwrite.Format([]byte(text)); string(formatted) != text {
		t.Fatalf("%s is formatted as\n%s", text, formatted)
	}
	file, problems := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatalf("%s\n%v", text, problems)
	}
	functions := map[string]function.Function{"jsonencode": stdlib.JSONEncodeFunc}
	value, problems := file.Body.(*hclsyntax.Body).Blocks[0].Body.Attributes[Manifest].Expr.Value(&hcl.EvalContext{Functions: functions})
	value, err := convert.Convert(value, as.Cty())
	if err != nil || problems.HasErrors() {
		t.Fatalf("%s\n%v %v", text, problems, err)
	}
	return Decode(as, value).Value
}

func TestHCLReadsBackAsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, item := range rapid.SliceOfN(values(2), 10, 10).Draw(t, "values") {
			content := map[string]any{"key": item}
			text := dynamicBody(manifest.New(content, diag.Position{})).out.String()
			if got := evaluate(t, text, &Type{Form: Dynamic}); !reflect.DeepEqual(got, content) {
				t.Fatalf("%s gives %#v, want %#v", text, got, content)
			}
			for _, form := range []Form{String, Number, IntOrString, Quantity, JSONText} {
				as, e := &Type{Form: Map, Elem: &Type{Form: form}}, &encoder{depth: 1}
				if e.line(member{key: Manifest, t: as, content: content}); e.misfit != "" {
					continue
				}
				if got := evaluate(t, e.out.String(), as); !reflect.DeepEqual(got, content) {
					t.Fatalf("%s gives %#v, want %#v", &e.out, got, content)
				}
			}
		}
	})
}

func TestRenderedTextSurvivesTerraform(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := map[string]any{"apiVersion": "v1", "kind": "A", "data": rapid.MapOf(texts(), values(1)).Draw(t, "data")}
		yamlText, jsonText, err := Render(manifest.New(content, diag.Position{}))
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{yamlText, jsonText} {
			objects, findings := manifest.Parse("out", []byte(cty.StringVal(text).AsString()))
			if len(objects) != 1 || !reflect.DeepEqual(objects[0].Content, content) {
				t.Fatalf("%s does not read back as %#v: %v", text, content, findings)
			}
		}
	})
}

func TestKindsThatHoldSecretsAreSensitive(t *testing.T) {
	catalog, _, err := NewCatalog(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, entry := range catalog.All() {
		if source := entry.DataSource(); source.Name != name || !source.Type.Cty().HasAttribute("metadata") {
			t.Errorf("%s has no usable data source", name)
		}
	}
	for name, want := range map[string]bool{
		"k8s_secret_v1_manifest":                                     true,
		"k8s_xos_davit_dev_kubernetes_secret_v1_manifest":            true,
		"k8s_xos_davit_dev_kubernetes_resource_instance_v1_manifest": true,
		"k8s_provision_davit_dev_multi_tier_deployment_v1_manifest":  true,
		"k8s_xos_davit_dev_kubernetes_config_map_v1_manifest":        false,
		"k8s_config_map_v1_manifest":                                 false,
	} {
		if entry := catalog.Named(name); entry == nil || entry.DataSource().Sensitive != want {
			t.Errorf("%s: want sensitive=%v", name, want)
		}
	}
}
