package release_test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// TestOlderKubernetes runs each command against a release older than any whose rules davit links.
func TestOlderKubernetes(t *testing.T) {
	programs := os.Getenv("DAVIT_TEST_OLDER_KUBERNETES")
	if programs == "" {
		testkit.Skip(t, "needs DAVIT_TEST_OLDER_KUBERNETES to name a directory with the programs of Kubernetes 1.29")
	}
	t.Setenv("PATH", programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	bed := testkit.StartTestbed(t, testkit.NoAudit)
	tests := map[string]func(place){"commands": everyCommandWorks}
	if testkit.Full() {
		tests["workloads"], tests["kubectl"] = workloadsBecomeReady, kubectlIsTakenOver
		for scenario, cause := range map[string]string{
			"crash-loop": "ledger is locked by 42", "job-fails": "the Job failed", "config-key-missing": "bad configuration",
			"service-account-missing": "pods refused", "crashes-once-then-runs": "", "written-in-reverse-order": "",
		} {
			tests[scenario] = func(p place) {
				if path := testkit.Shared(p, "scenarios", scenario+".yaml"); cause == "" {
					p.davit(0, "apply", path)
				} else {
					p.expect(p.davit(1, "apply", "--grace", "2s", path).Stderr, cause)
				}
			}
		}
	}
	var running sync.WaitGroup // t.Parallel cannot follow t.Setenv
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(newPlace(t, bed.Kubeconfig, name)) }) })
	}
	running.Wait()
}

func everyCommandWorks(p place) {
	crd, crate := p.crates(1)
	rest := crd + crate + workload("Deployment", "web", "replicas: 0", "")
	first, second := p.file(configMapBundle("c", 2, "1")+rest), p.file(configMapBundle("c", 1, "2")+rest)
	p.expect(p.davit(0, "apply", "--name", "app", first).Stderr, "Kubernetes 1.29", "5 created")
	p.expect(p.davit(0, "apply", "--name", "app", first).Stderr, "5 unchanged")
	p.expect(p.davit(1, "diff", "--name", "app", second).Stdout, `data.value: "1" -> "2"`, "prune ConfigMap commands/c1")
	p.expect(p.davit(0, "apply", "--name", "app", second).Stderr, "1 changed, 3 unchanged, 1 deleted")
	p.expect(p.davit(0, "status", "--name", "app").Stdout, "scaled to zero")
	p.expect(p.davit(0, "rollback", "--name", "app").Stderr, "1 created, 1 changed")
	p.expect(p.davit(0, "history", "--name", "app").Stdout, "admin", "rollback to 1")

	// The linked rules know this field, and the cluster does not.
	newer := "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {trafficDistribution: PreferClose, ports: [{port: 80}]}}\n"
	p.expect(p.davit(1, "apply", p.file(configMapBundle("d", 1, "1")+newer)).Stderr, "trafficDistribution", "nothing was changed")
	elsewhere := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: arriving}}\n" + strings.Replace(newer, "name: web", "name: web, namespace: arriving", 1)
	p.expect(p.davit(1, "apply", p.file(elsewhere)).Stderr, "trafficDistribution", "nothing was changed")

	crds := p.TempDir()
	p.davit(0, "crds", "pull", crds)
	if result := testkit.Run(p, "check", "--crds", crds, p.file(crate)); result.Status != 0 {
		p.Errorf("the pulled CRD does not serve a check:\n%s", result.Output())
	}
	p.expect(p.davit(0, "delete", "--name", "app", "--yes").Stderr, "4 deleted, 1 kept")
}
