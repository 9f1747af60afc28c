package tfprovider

import (
	"bytes"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/testkit"
)

func TestSchemaShedsDescriptionsBeforeItFails(t *testing.T) {
	catalog, _, err := terraform.NewCatalog(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for limit, want := range map[int]string{maxSchemaBytes: "described", 3 << 20: "bare", 1 << 10: "refused"} {
		got := "refused"
		if all, problems := schemas(catalog, limit); problems == nil {
			attributes := all["k8s_config_map_v1_manifest"].Block.Attributes
			if got = "bare"; attributes[len(attributes)-1].Description != "" {
				got = "described"
			}
		}
		if got != want {
			t.Errorf("within %d bytes the schema is %s, want %s", limit, got, want)
		}
	}
}

func TestConfigurationMayComeAsJSON(t *testing.T) {
	response, _ := New(t.Context(), nil).ReadDataSource(t.Context(), &tfprotov6.ReadDataSourceRequest{
		TypeName: "k8s_config_map_v1_manifest",
		Config:   &tfprotov6.DynamicValue{JSON: []byte(`{"metadata": {"name": "a"}, "data": {"b": "c"}}`)},
	})
	if response.State == nil || !bytes.Contains(response.State.MsgPack, []byte("data:\n  b: c\n")) {
		t.Errorf("%+v", response)
	}
}

func BenchmarkSchemaOfManyCRDs(b *testing.B) {
	crds := testkit.Shared(b, "corpus", "crds-wide")
	for b.Loop() {
		response, _ := New(b.Context(), []string{crds}).GetProviderSchema(b.Context(), &tfprotov6.GetProviderSchemaRequest{})
		if response.Diagnostics != nil {
			b.Fatal(response.Diagnostics[0].Detail)
		}
	}
}
