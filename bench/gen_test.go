package bench

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/testkit"
)

// BenchmarkGen turns one CRD, an operator's CRDs and a whole catalogue into types.
func BenchmarkGen(b *testing.B) {
	for _, input := range []struct {
		size, path string
		runs       int
	}{{"small", "seeds/flux/crd-v1alpha2.yaml", 15}, {"usual", "operators/cert-manager/crds", 5}, {"catalogue", "crds-wide", 1}} {
		path := testkit.Shared(b, "corpus", input.path)
		groups := filesByGroup(b, path)
		files := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(groups))...))))
		for _, target := range []string{"pkl", "nickel", "go", "jsonschema"} {
			b.Run(target+"/"+input.size, func(b *testing.B) {
				peers := cue(groups)
				if target == "jsonschema" {
					peers = append(peers, lenient(peer(append([]string{"flux-schema", "extract", "crd", "-d", "."}, files...)...))...)
				}
				race(b, input.runs, davit(b, "gen", target, path, "--out", "."), peers)
			})
		}
	}
}

func filesByGroup(b *testing.B, path string) map[string][]string {
	input, err := manifest.Load(b.Context(), []string{path}, manifest.Options{})
	must(b, err)
	files := map[string][]string{}
	for _, crd := range input.Objects() {
		spec, _ := crd.Content["spec"].(map[string]any)
		if group := fmt.Sprint(spec["group"]); !slices.Contains(files[group], crd.Position.File) {
			files[group] = append(files[group], crd.Position.File)
		}
	}
	return files
}

// cue takes one API group at a time, so it runs once for each, two at a time. It cannot read every CRD.
func cue(files map[string][]string) []contender {
	var lines []string
	for group := range files {
		lines = append(lines, group+" "+strings.Join(files[group], " "))
	}
	command := []string{"cue", "get", "crd", "--group"}
	if len(lines) == 1 || !installed("cue") {
		return peer(append(command, strings.Fields(lines[0])...)...)
	}
	const each = `printf '%s\n' "$@" | xargs -P2 -L1 sh -c 'mkdir "$0"; cd "$0"; cue get crd --group "$0" "$@" || :'`
	return []contender{{name: "cue", command: script(each, lines...)}}
}

func BenchmarkGenTerraform(b *testing.B) {
	for _, size := range appSizes {
		b.Run(size.name, func(b *testing.B) {
			dir := writeYAML(b, b.TempDir(), size.units)
			// It has to read and judge its input, as check does.
			race(b, size.runs, davit(b, "gen", "terraform", dir, "--out", "."), floor(testkit.Davit(b), "check", dir))
		})
	}
}

func BenchmarkGenCRD(b *testing.B) {
	const model = `message Link%d (XOSBase) {
    required string name = 1 [max_length = 200, unique = True, help_text = "What operators call it"];
    optional int32 vlan = 2 [min_value = 1, max_value = 4094];
    optional string mode = 3 [choices = "(('up', 'Up'), ('down', 'Down'))", default = "up"];
    optional bool enabled = 4 [default = True];
}
`
	for _, size := range sizes(1, 30) {
		b.Run(size.name, func(b *testing.B) {
			text := "option app_label = \"links\";\nmessage XOSBase {}\n"
			for i := range size.units {
				text += fmt.Sprintf(model, i)
			}
			path := testkit.Write(b, filepath.Join(b.TempDir(), "links.xproto"), text)
			race(b, size.runs, davit(b, "gen", "crd", path, "--out", "."), start(b))
		})
	}
}
