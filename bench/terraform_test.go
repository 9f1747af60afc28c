package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

const terraformHead = `terraform {
  required_providers {
    k8s = { source = "davit.dev/davit/davit" }
  }
}
`

const terraformMiniCluster = `data "k8s_flux_framework_org_mini_cluster_v1alpha1_manifest" "it" {
  count    = %d
  metadata = { name = "job-${count.index}", namespace = "default" }
  spec = {
    size       = 4
    volumes    = { out = { path = "/out" } }
    containers = [{ image = "job:1", ports = [80], resources = { limits = { cpu = 2 } }, volumes = { out = { path = "/out" } } }]
  }
}
`

const terraformDeployment = `data "k8s_apps_deployment_v1_manifest" "it" {
  count    = %d
  metadata = { name = "web-${count.index}", namespace = "default" }
  spec = {
    selector = { match_labels = { app = "web" } }
    template = {
      metadata = { labels = { app = "web" } }
      spec     = { containers = [{ name = "web", image = "web:1", ports = [{ container_port = 80 }], env = [{ name = "A", value = "b" }] }] }
    }
  }
}
`

// BenchmarkTerraformPlan times `tofu plan`, and says how much of it is tofu's own.
func BenchmarkTerraformPlan(b *testing.B) {
	tofu, env := testkit.Program(b, "tofu"), testkit.TerraformEnv(b)
	flux := testkit.Shared(b, "corpus", "seeds", "flux", "crd-v1alpha1.yaml")
	wide := flux + string(filepath.ListSeparator) + testkit.Shared(b, "corpus", "crds-wide")
	for _, c := range []struct {
		name, block, crds string
		count             int
	}{
		{"one", terraformMiniCluster, flux, 1},
		{"wide", terraformMiniCluster, wide, 1},
		{"500-miniclusters", terraformMiniCluster, flux, 500},
		{"500-deployments", terraformDeployment, "", 500},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "main.tf"), fmt.Appendf([]byte(terraformHead), c.block, c.count), 0o644); err != nil {
				b.Fatal(err)
			}
			command := func(verb string) *exec.Cmd {
				cmd := exec.Command(tofu, verb)
				cmd.Dir, cmd.Env = dir, append(append(os.Environ(), env...), "DAVIT_CRDS="+c.crds)
				return cmd
			}
			if result := testkit.Finish(b, command("init")); result.Status != 0 {
				b.Fatal(result.Output())
			}
			for b.Loop() {
				terraformMeasure(b, command("plan"))
			}
		})
	}
}

// terraformMeasure watches /proc, since wait(2) would add the provider's time to tofu's.
func terraformMeasure(b *testing.B, cmd *exec.Cmd) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	const state, user, system, childUser, childSystem, resident = 0, 11, 12, 13, 14, 21
	pid := strconv.Itoa(cmd.Process.Pid)
	var ownPages, allPages float64
	stat := terraformStat(pid)
	for ; stat != nil && stat[state] != "Z"; stat = terraformStat(pid) {
		own := terraformSum(stat, resident)
		all := own
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list) // The thread may have ended.
			for child := range strings.FieldsSeq(string(children)) {
				all += terraformSum(terraformStat(child), resident)
			}
		}
		ownPages, allPages = max(ownPages, own), max(allPages, all)
		time.Sleep(20 * time.Millisecond)
	}
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%v\n%s", err, &stderr)
	}
	const ticksPerSecond = 100
	megabytesPerPage := float64(os.Getpagesize()) / 1e6
	b.ReportMetric(terraformSum(stat, user, system)/ticksPerSecond, "tofu-cpu-s")
	b.ReportMetric(terraformSum(stat, childUser, childSystem)/ticksPerSecond, "provider-cpu-s")
	b.ReportMetric(ownPages*megabytesPerPage, "tofu-MB")
	b.ReportMetric(allPages*megabytesPerPage, "total-MB")
}

// terraformStat returns the fields of a process's stat that follow its name, or nil.
func terraformStat(pid string) []string {
	data, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return nil
	}
	return strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
}

func terraformSum(stat []string, fields ...int) (sum float64) {
	for _, field := range fields {
		if field < len(stat) {
			value, _ := strconv.ParseFloat(stat[field], 64) // The kernel writes only numbers there.
			sum += value
		}
	}
	return sum
}
