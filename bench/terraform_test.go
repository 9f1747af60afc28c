package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"davit.dev/davit/internal/testkit"
)

const (
	providerModule = `terraform {
  required_providers {
    k8s = { source = "davit.dev/davit/davit" }
  }
}
data %q "it" {
  count = %d
  %s
}
output "yaml" { value = join("---\n", data.%[1]s.it[*].yaml) }
`
	// plainModule has tofu take the same values through one of its own resources, with no provider to start.
	plainModule = `resource "terraform_data" "it" {
  count = %d
  input = yamlencode({
  %s
  })
}
`
	miniCluster = `metadata = { name = "job-${count.index}", namespace = "default" }
  spec = {
    size       = 4
    volumes    = { out = { path = "/out" } }
    containers = [{ image = "job:1", ports = [80], resources = { limits = { cpu = 2 } }, volumes = { out = { path = "/out" } } }]
  }`
	deployment = `metadata = { name = "web-${count.index}", namespace = "default" }
  spec = {
    selector = { match_labels = { app = "web" } }
    template = {
      metadata = { labels = { app = "web" } }
      spec     = { containers = [{ name = "web", image = "web:1", ports = [{ container_port = 80 }], env = [{ name = "A", value = "b" }] }] }
    }
  }`
)

// BenchmarkProvider times `tofu plan`.
func BenchmarkProvider(b *testing.B) {
	const miniClusters = "k8s_flux_framework_org_mini_cluster_v1alpha1_manifest"
	flux := testkit.Shared(b, "corpus", "seeds", "flux", "crd-v1alpha1.yaml")
	for _, c := range []struct {
		name, source, body, crds string
		sizes                    []size
	}{
		{"miniclusters", miniClusters, miniCluster, flux, sizes(1, 50)},
		{"deployments", "k8s_apps_deployment_v1_manifest", deployment, "", sizes(1, 50)},
		{"catalogue", miniClusters, miniCluster, flux + string(filepath.ListSeparator) + testkit.Shared(b, "corpus", "crds-wide"), sizes(1, 50)[:1]},
	} {
		for _, size := range c.sizes {
			b.Run(c.name+"/"+size.name, func(b *testing.B) {
				all := floor(plan(b, fmt.Sprintf(plainModule, size.units, c.body), nil)...)
				for _, provider := range davits(b, "terraform-provider-davit") {
					env := append(testkit.ProviderEnv(b, provider.command[0]), "DAVIT_CRDS="+c.crds)
					provider.command = plan(b, fmt.Sprintf(providerModule, c.source, size.units, c.body), env)
					all = append(all, provider)
				}
				race(b, 3, all)
			})
		}
	}
}

// plan initializes a module, and returns the command that plans it.
func plan(b *testing.B, module string, env []string) []string {
	dir := filepath.Dir(testkit.Write(b, filepath.Join(b.TempDir(), "main.tf"), module))
	tofu := slices.Concat([]string{"env"}, env, []string{testkit.Program(b, "tofu"), "-chdir=" + dir})
	contender{command: append(slices.Clip(tofu), "init")}.run(b)
	return append(tofu, "plan")
}
