package bench

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// BenchmarkCheck runs `davit check` beside flux-schema and kubeconform. The peers
// run if they are on PATH and PEER_SCHEMAS names a copy of flux-schema's catalog
// (GROUP/kind_VERSION.json). Each figure is the median of runs that take turns.
func BenchmarkCheck(b *testing.B) {
	dir := checkWorkloads(b)
	crds := testkit.Shared(b, "corpus", "operators", "gateway-api", "crds", "httproutes.gateway.networking.k8s.io.yaml")
	checkRoutes(b, filepath.Join(dir, "routes"), false)
	checkRoutes(b, filepath.Join(dir, "distinct-routes"), true)
	for _, load := range []struct {
		name string
		runs int
	}{{"one", 15}, {"many", 5}, {"routes", 3}, {"distinct-routes", 3}} {
		b.Run(load.name, func(b *testing.B) {
			path := filepath.Join(dir, load.name)
			commands := map[string][]string{"davit": {testkit.Davit(b), "check", path}}
			routes := strings.HasSuffix(load.name, "routes")
			if routes {
				commands["davit"] = append(commands["davit"], "--crds", crds)
			}
			checkAddPeers(b, commands, path, crds, routes)
			for b.Loop() {
				costs := checkMeasure(b, commands, load.runs)
				for name, cost := range costs {
					b.ReportMetric(cost.wall.Seconds()*1000, name+"-ms")
					if name != "davit" {
						b.ReportMetric(cost.wall.Seconds()/costs["davit"].wall.Seconds(), "x-"+name)
						b.ReportMetric(cost.cpu.Seconds()/costs["davit"].cpu.Seconds(), "x-cpu-"+name)
					}
				}
				b.ReportMetric(costs["davit"].megabytes, "davit-MB")
			}
		})
	}
}

// BenchmarkCheckScale compares `many` with ten times as many objects.
func BenchmarkCheckScale(b *testing.B) {
	dir := checkWorkloads(b)
	files, _ := filepath.Glob(filepath.Join(dir, "many", "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		for i := range 10 {
			renamed := strings.ReplaceAll(string(text), "\n  name: o", "\n  name: o"+strconv.Itoa(i)+"-")
			checkWrite(b, filepath.Join(dir, "tenfold", strconv.Itoa(i), filepath.Base(file)), renamed)
		}
	}
	for b.Loop() {
		costs := checkMeasure(b, map[string][]string{
			"many":    {testkit.Davit(b), "check", filepath.Join(dir, "many")},
			"tenfold": {testkit.Davit(b), "check", filepath.Join(dir, "tenfold")},
		}, 3)
		b.ReportMetric(costs["tenfold"].wall.Seconds()/costs["many"].wall.Seconds(), "x-time")
		b.ReportMetric(costs["tenfold"].megabytes, "tenfold-MB")
	}
}

func checkWorkloads(b *testing.B) string {
	dir := b.TempDir()
	if result := testkit.Finish(b, exec.Command(testkit.Program(b, "python3"), testkit.Shared(b, "bench", "workloads"), dir)); result.Status != 0 {
		b.Fatal(result.Output())
	}
	return dir
}

func checkAddPeers(b *testing.B, commands map[string][]string, path, crds string, routes bool) {
	schemas := os.Getenv("PEER_SCHEMAS")
	flux, err := exec.LookPath("flux-schema")
	if schemas == "" || routes && err != nil {
		return
	}
	if routes {
		// All three judge by the same CRD.
		schemas = b.TempDir()
		checkMeasure(b, map[string][]string{"": {flux, "extract", "crd", crds, "--strip-description", "-d", schemas}}, 1)
	}
	if err == nil {
		commands["flux-schema"] = []string{flux, "validate", "-s", schemas, path}
	}
	if kubeconform, err := exec.LookPath("kubeconform"); err == nil {
		commands["kubeconform"] = []string{kubeconform, "-strict",
			"-schema-location", schemas + `/{{if eq .Group "v1"}}core{{else}}{{.Group}}{{end}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json`, path}
	}
}

type checkCost struct {
	wall, cpu time.Duration
	megabytes float64
}

func checkMeasure(b *testing.B, commands map[string][]string, runs int) map[string]checkCost {
	all := map[string][]checkCost{}
	for range runs {
		for name, args := range commands {
			cmd, start := exec.Command(args[0], args[1:]...), time.Now()
			result := testkit.Finish(b, cmd)
			// A peer may refuse some of what the server accepts.
			if result.Status > 1 || result.Status == 1 && args[0] == testkit.Davit(b) {
				b.Fatalf("%v: %.2000s", args, result.Output())
			}
			state := cmd.ProcessState
			all[name] = append(all[name], checkCost{time.Since(start), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024})
		}
	}
	medians := map[string]checkCost{}
	for name, costs := range all {
		slices.SortFunc(costs, func(x, y checkCost) int { return int(x.wall - y.wall) })
		medians[name] = costs[len(costs)/2]
	}
	return medians
}

// checkRoutes writes 10,000 HTTPRoutes, ten to a file, from the corpus's valid
// ones. If distinct, no two have the same names, hosts or paths in their specs.
func checkRoutes(b *testing.B, dir string, distinct bool) {
	file, err := os.Open(testkit.Shared(b, "corpus", "verdicts.jsonl.gz"))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(bufio.NewReader(file))
	if err != nil {
		b.Fatal(err)
	}
	var routes []map[string]any
	for decoder := json.NewDecoder(unzipped); decoder.More(); {
		var c struct {
			Valid  bool
			Change string
			Object map[string]any
		}
		if err := decoder.Decode(&c); err != nil {
			b.Fatal(err)
		}
		if c.Valid && c.Change == "none" && c.Object["kind"] == "HTTPRoute" {
			routes = append(routes, c.Object)
		}
	}
	var text strings.Builder
	for i := range 10_000 {
		route := routes[i%len(routes)]
		spec := route["spec"]
		if distinct {
			spec = checkVary(spec, "", strconv.Itoa(i))
		}
		document, err := yaml.Marshal(map[string]any{"apiVersion": route["apiVersion"], "kind": "HTTPRoute", "metadata": map[string]any{"name": fmt.Sprint("o", i)}, "spec": spec})
		if err != nil {
			b.Fatal(err)
		}
		text.WriteString("---\n" + string(document))
		if i%10 == 9 {
			checkWrite(b, filepath.Join(dir, fmt.Sprintf("%04d.yaml", i/10)), text.String())
			text.Reset()
		}
	}
}

func checkVary(value any, key, suffix string) any {
	switch value := value.(type) {
	case map[string]any:
		varied := map[string]any{}
		for key, item := range value {
			varied[key] = checkVary(item, key, suffix)
		}
		return varied
	case []any:
		varied := make([]any, len(value))
		for i, item := range value {
			varied[i] = checkVary(item, key, suffix)
		}
		return varied
	case string:
		if key == "name" || key == "hostnames" || key == "value" && strings.HasPrefix(value, "/") {
			return value + suffix
		}
	}
	return value
}

func checkWrite(b *testing.B, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
}
