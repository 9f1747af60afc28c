package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// BenchmarkCheckRoutes checks custom resources that have CEL rules. kubeconform runs none, so it is no peer here.
func BenchmarkCheckRoutes(b *testing.B) {
	crd, schemas := testkit.Shared(b, "corpus", "operators", "gateway-api", "crds", "httproutes.gateway.networking.k8s.io.yaml"), b.TempDir()
	for _, extract := range peer("flux-schema", "extract", "crd", crd, "--strip-description", "-d", schemas) {
		extract.run(b)
	}
	for _, size := range sizes(1, 1000) {
		b.Run(size.name, func(b *testing.B) {
			dir := writeRoutes(b, size.units)
			race(b, size.runs, davit(b, "check", dir, "--crds", crd), lenient(peer("flux-schema", "validate", "-s", schemas, dir)))
		})
	}
}

// writeRoutes writes HTTPRoutes, ten to a file, from the corpus's valid ones.
// No two have the same names, hosts or paths in their specs.
func writeRoutes(b *testing.B, count int) string {
	dir := b.TempDir()
	var routes []map[string]any
	for _, verdict := range testkit.Verdicts(b) {
		var object map[string]any
		must(b, json.Unmarshal(verdict.Object, &object))
		if verdict.Valid && verdict.Change == "none" && object["kind"] == "HTTPRoute" {
			routes = append(routes, object)
		}
	}
	var text strings.Builder
	for i := range count {
		route := routes[i%len(routes)]
		spec := vary(route["spec"], "", strconv.Itoa(i))
		document, err := yaml.Marshal(map[string]any{"apiVersion": route["apiVersion"], "kind": "HTTPRoute", "metadata": map[string]any{"name": fmt.Sprint("o", i)}, "spec": spec})
		must(b, err)
		text.WriteString("---\n" + string(document))
		if i%10 == 9 || i == count-1 {
			testkit.Write(b, filepath.Join(dir, fmt.Sprintf("%04d.yaml", i/10)), text.String())
			text.Reset()
		}
	}
	return dir
}

func vary(value any, key, suffix string) any {
	switch value := value.(type) {
	case map[string]any:
		varied := map[string]any{}
		for key, item := range value {
			varied[key] = vary(item, key, suffix)
		}
		return varied
	case []any:
		varied := make([]any, len(value))
		for i, item := range value {
			varied[i] = vary(item, key, suffix)
		}
		return varied
	case string:
		if key == "name" || key == "hostnames" || key == "value" && strings.HasPrefix(value, "/") {
			return value + suffix
		}
	}
	return value
}
