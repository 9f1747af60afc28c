package bench

import (
	_ "embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

// app is five objects, each called NAME.
//
//go:embed testdata/app.yaml
var app string

var appSizes = sizes(1, 200)

// format is a way to write apps down.
type format struct {
	name string
	// write returns the path that davit is given.
	write func(b *testing.B, dir string, apps int) string
	// expand is the makers' own command that turns the path $1 into objects, if it needs one.
	expand string
}

var formats = []format{
	{"yaml", writeYAML, ""},
	{"json", writeJSON, ""},
	{"kustomize", writeKustomization, `kubectl kustomize "$1"`},
	{"pkl", writePkl, `pkl eval "$1"`},
	{"nickel", writeNickel, `nickel export "$1"`},
}

func named(text string, number int) string {
	return strings.ReplaceAll(text, "NAME", fmt.Sprint("queue-", number))
}

func writeYAML(b *testing.B, dir string, apps int) string {
	for i := range apps {
		testkit.Write(b, filepath.Join(dir, fmt.Sprint(i, ".yaml")), named(app, i))
	}
	return dir
}

func appAsJSON(b *testing.B) (objects []string) {
	for document := range strings.SplitSeq(app, "---\n") {
		object, err := yaml.YAMLToJSON([]byte(document))
		must(b, err)
		objects = append(objects, string(object))
	}
	return objects
}

func writeJSON(b *testing.B, dir string, apps int) string {
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(appAsJSON(b), ",\n") + "]}"
	for i := range apps {
		testkit.Write(b, filepath.Join(dir, fmt.Sprint(i, ".json")), named(list, i))
	}
	return dir
}

// writeKustomization has a tenth of the apps, since Kustomize's time grows with the square of their number.
func writeKustomization(b *testing.B, dir string, apps int) string {
	apps = max(1, apps/10)
	text := "namespace: queues\nresources:\n"
	for i := range apps {
		text += fmt.Sprint("- ", i, ".yaml\n")
	}
	testkit.Write(b, filepath.Join(dir, "kustomization.yaml"), text)
	return writeYAML(b, dir, apps)
}

func writePkl(b *testing.B, dir string, apps int) string {
	return testkit.Write(b, filepath.Join(dir, "apps.pkl"), fmt.Sprintf(`import "pkl:json"
local function app(name: String) = new json.Parser { useMapping = true }.parse(#"[%s]"#)
output {
  value = new Mapping {
    ["apiVersion"] = "v1"
    ["kind"] = "List"
    ["items"] = IntSeq(1, %d).toList().flatMap((i) -> app("queue-\(i)").toList())
  }
  renderer = new JsonRenderer {}
}
`, strings.ReplaceAll(strings.Join(appAsJSON(b), ","), "NAME", `\#(name)`), apps))
}

func writeNickel(b *testing.B, dir string, apps int) string {
	records := strings.NewReplacer(`":`, `" = `, "NAME", "%{it}").Replace(strings.Join(appAsJSON(b), ",\n"))
	return testkit.Write(b, filepath.Join(dir, "apps.ncl"), fmt.Sprintf(`let app = fun it => [%s] in
{ apiVersion = "v1", kind = "List", items = std.array.range 0 %d |> std.array.flat_map (fun i => app "queue-%%{std.to_string i}") }
`, records, apps))
}

// sharedWorkloads writes the inputs one, many and fleet.
func sharedWorkloads(b *testing.B) string {
	dir := b.TempDir()
	if result := testkit.Finish(b, exec.Command(testkit.Program(b, "python3"), testkit.Shared(b, "bench", "workloads"), dir)); result.Status != 0 {
		b.Fatal(result.Output())
	}
	return dir
}
