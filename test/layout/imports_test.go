package layout_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// layers is the list in docs/architecture.md. A package imports only those before it.
var layers = []string{
	"api", "deploy",
	"internal/headroom", "internal/diag", "internal/document", "internal/secret", "internal/config", "internal/manifest", "internal/report", "internal/lint",
	"internal/schema", "internal/topology", "internal/rules", "internal/readiness", "internal/check", "internal/gen", "internal/tfprovider",
	"cmd/terraform-provider-davit",
	"internal/cluster", "internal/wait", "internal/release", "internal/deploy",
	"internal/xos", "internal/provision", "internal/serve", "internal/controlplane", "internal/ui", "internal/cli",
	"cmd/davit",
}

// confined gives the only packages that may import each heavy or dangerous dependency.
var confined = map[string][]string{
	"k8s.io/kubernetes/cmd": {"internal/controlplane"},
	"go.etcd.io":            {"internal/controlplane"},
	"davit.dev/davit/internal/controlplane/server": {"cmd/davit", "internal/controlplane"},
	"github.com/digitalocean/go-libvirt":           {"internal/provision"},
	"github.com/twmb/franz-go":                     {"internal/xos"},
}

func within(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(path, layer) })
}

func TestImportsPointOneWay(t *testing.T) {
	for _, top := range []string{"api", "cmd", "internal"} {
		err := filepath.WalkDir(filepath.Join(testkit.Root(), top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			name, _ := filepath.Rel(testkit.Root(), path)
			if within(name, "internal/testkit") || within(name, "internal/pinned") {
				return nil
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			if layerOf(name) < 0 {
				t.Errorf("%s is in no layer", name)
			}
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				checkImport(t, name, imported)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func checkImport(t *testing.T, file, imported string) {
	if own, ok := strings.CutPrefix(imported, "davit.dev/davit/"); ok && (layerOf(own) < 0 || layerOf(own) > layerOf(file)) {
		t.Errorf("%s imports %s, which comes after it", file, own)
	}
	for dependency, allowed := range confined {
		if within(imported, dependency) && !slices.ContainsFunc(allowed, func(parent string) bool { return within(file, parent) }) {
			t.Errorf("%s imports %s, which is for %s alone", file, imported, strings.Join(allowed, " and "))
		}
	}
}
