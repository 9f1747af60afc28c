package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// steps are a release's life, in order.
var steps = []string{"first", "unchanged", "status", "diff", "change", "rollback", "delete"}

// tool gives the arguments of each step that it has.
type tool struct {
	contender
	args map[string][]string
}

// fleets are two versions of a release of apps like those of the shared workload, which differ in every ConfigMap.
// Beside each directory is a chart of the same files.
type fleets struct{ old, changed string }

func writeFleets(b *testing.B, apps int) fleets {
	app, err := os.ReadFile(filepath.Join(sharedWorkloads(b), "fleet", "000.yaml"))
	must(b, err)
	version := func(mode string) string {
		dir := filepath.Join(b.TempDir(), "fleet")
		testkit.Write(b, filepath.Join(chartOf(dir), "Chart.yaml"), "{apiVersion: v2, name: fleet, version: 1.0.0}")
		for i := range apps {
			text := strings.NewReplacer("app-0", fmt.Sprint("app-", i), "MODE: live", "MODE: "+mode).Replace(string(app))
			testkit.Write(b, filepath.Join(dir, fmt.Sprint(i, ".yaml")), text)
			testkit.Write(b, filepath.Join(chartOf(dir), "templates", fmt.Sprint(i, ".yaml")), text)
		}
		return dir
	}
	return fleets{version("live"), version("test")}
}

func chartOf(dir string) string { return dir + "-chart" }

func (f fleets) davits(b *testing.B) (tools []tool) {
	for _, c := range davit(b) {
		apply := func(path string) []string { return []string{"apply", "--name=fleet", "--no-wait", path} }
		tools = append(tools, tool{c, map[string][]string{
			"first": apply(f.old), "unchanged": apply(f.old), "change": apply(f.changed),
			"status":   {"status", "--name=fleet"},
			"diff":     {"diff", "--name=fleet", f.changed},
			"rollback": {"rollback", "--name=fleet", "--no-wait"},
			"delete":   {"delete", "--name=fleet", "--yes"},
		}})
	}
	return tools
}

// kubectl is at its fastest: discovery is cached, and it validates nothing. Its nearest to status only reads the objects.
func (f fleets) kubectl(b *testing.B) (tools []tool) {
	for _, c := range peer("kubectl", "--cache-dir="+b.TempDir()) {
		apply := func(path string) []string { return []string{"apply", "--server-side", "--validate=false", "-f", path} }
		tools = append(tools, tool{c, map[string][]string{
			"warm":  {"api-resources"},
			"first": apply(f.old), "unchanged": apply(f.old), "change": apply(f.changed), "rollback": apply(f.old),
			"status": {"get", "-f", f.old},
			"diff":   {"diff", "--server-side", "--concurrency=32", "-f", f.changed},
			"delete": {"delete", "--wait=false", "-f", f.old},
		}})
	}
	return tools
}

func (f fleets) others() (tools []tool) {
	for _, c := range peer("helm", "--qps=1000", "--burst-limit=1000") {
		upgrade := func(path string) []string { return []string{"upgrade", "--install", "fleet", chartOf(path)} }
		tools = append(tools, tool{c, map[string][]string{
			"first": upgrade(f.old), "unchanged": upgrade(f.old), "change": upgrade(f.changed),
			"status": {"status", "fleet"}, "rollback": {"rollback", "fleet"}, "delete": {"uninstall", "fleet"},
		}})
	}
	// kapp's delete fails unless it waits, so it is left out.
	for _, c := range peer("kapp", "--yes") {
		deploy := func(path string) []string { return []string{"deploy", "--app=fleet", "--wait=false", "-f", path} }
		tools = append(tools, tool{c, map[string][]string{
			"first": deploy(f.old), "unchanged": deploy(f.old), "change": deploy(f.changed), "rollback": deploy(f.old),
			"status": {"inspect", "--app=fleet"}, "diff": append(deploy(f.changed), "--diff-run"),
		}})
	}
	return tools
}

// live takes a tool through the given steps in a namespace, and adds what each cost.
func (t tool) live(b *testing.B, where, steps []string, all map[string]costs) {
	for _, step := range slices.Concat([]string{"warm"}, steps) {
		if t.args[step] == nil {
			continue
		}
		c := t.contender
		c.command = slices.Concat(c.command, t.args[step], where)
		// Differences give the status 1, and so do Deployments that the controllers have not reached yet.
		c.mayRefuse = step == "diff" || step == "status"
		if all[step] == nil {
			all[step] = costs{}
		}
		all[step][t.name] = append(all[step][t.name], c.run(b))
	}
}

func reportSteps(b *testing.B, size string, all map[string]costs) {
	for _, step := range steps {
		if all[step] != nil {
			b.Run(step+"/"+size, all[step].report)
		}
	}
}

// BenchmarkReleaseSmall has tools take turns in one cluster, each turn in a new namespace.
func BenchmarkReleaseSmall(b *testing.B) {
	f, all, cluster := writeFleets(b, 1), map[string]costs{}, startCluster(b, 0)
	tools := slices.Concat(f.davits(b), f.kubectl(b), f.others())
	for turn := range 7 {
		for _, tool := range tools {
			namespace := fmt.Sprint(tool.name, turn)
			contender{command: []string{testkit.Program(b, "kubectl"), cluster, "--cache-dir=.", "create", "namespace", namespace}}.run(b)
			tool.live(b, []string{cluster, "--namespace=" + namespace}, steps, all)
		}
	}
	reportSteps(b, "small", all)
}

// inOwnClusters keeps one tool from paying for the controllers' work on another's objects.
func inOwnClusters(b *testing.B, size string, milliseconds int, steps []string, tools ...[]tool) {
	all := map[string]costs{}
	for _, tool := range slices.Concat(tools...) {
		b.Run("cluster-of-"+tool.name, func(b *testing.B) { tool.live(b, []string{startCluster(b, milliseconds)}, steps, all) })
	}
	reportSteps(b, size, all)
}

// BenchmarkRelease has 1,000 objects, and ten times as many for davit alone.
func BenchmarkRelease(b *testing.B) {
	f := writeFleets(b, 200)
	inOwnClusters(b, "usual", 0, steps, f.davits(b), f.kubectl(b), f.others())
	inOwnClusters(b, "tenfold", 0, steps, writeFleets(b, 2000).davits(b)[:1])
}

// BenchmarkFirstApply repeats the step with the thinnest margin, where one run says little.
func BenchmarkFirstApply(b *testing.B) {
	f := writeFleets(b, 200)
	inOwnClusters(b, "usual", 0, []string{"first", "unchanged"}, slices.Repeat(slices.Concat(f.davits(b), f.kubectl(b)), 3))
}

// BenchmarkReleaseFar is 20 ms from its cluster.
func BenchmarkReleaseFar(b *testing.B) {
	f := writeFleets(b, 200)
	inOwnClusters(b, "usual", 20, []string{"first", "unchanged", "diff"}, f.davits(b), f.kubectl(b), f.others())
}

// BenchmarkUntilReady is bound by the controller manager's rate limit.
func BenchmarkUntilReady(b *testing.B) {
	f := writeFleets(b, 200)
	tools := []tool{{davit(b)[0], map[string][]string{"first": {"apply", "--name=fleet", f.old}}}}
	for _, kapp := range peer("kapp", "--yes") {
		tools = append(tools, tool{kapp, map[string][]string{"first": {"deploy", "--app=fleet", "-f", f.old}}})
	}
	inOwnClusters(b, "usual", 0, steps, tools)
}

// startCluster starts an empty test bed that is the given round trip away, and returns its kubeconfig flag.
func startCluster(b *testing.B, milliseconds int) string {
	bed := testkit.StartTestbed(b, "--no-node", testkit.NoAudit)
	if milliseconds == 0 {
		return "--kubeconfig=" + bed.Kubeconfig
	}
	near, far := strconv.Itoa(bed.Port), strconv.Itoa(testkit.FreePort(b))
	testkit.StartDaemon(b, exec.Command(testkit.Program(b, "python3"), testkit.Shared(b, "bench", "delay"), far, near, strconv.Itoa(milliseconds)))
	testkit.Eventually(b, "the relay", func() bool {
		connection, err := net.Dial("tcp", "127.0.0.1:"+far)
		return err == nil && connection.Close() == nil
	})
	config, err := os.ReadFile(bed.Kubeconfig)
	must(b, err)
	return "--kubeconfig=" + testkit.Write(b, bed.Kubeconfig+".far", strings.ReplaceAll(string(config), ":"+near, ":"+far))
}
