package gen_test

import (
	"bytes"
	"go/format"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// reportCases are the small inputs that trip other generators.
func reportCases(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(glob(t, "reports/*.yaml"), func(path string) bool {
		return !strings.HasPrefix(testkit.Read(t, path), "# expect: generate")
	})
}

// corpora are sets of arguments to gen. They stay apart since some define the same kinds differently.
func corpora(t *testing.T) map[string][]string {
	t.Helper()
	sets := map[string][]string{
		"wide":    sample(glob(t, "crds-wide/*"), 12),
		"seeds":   append(reportCases(t), testkit.Shared(t, "corpus", "seeds", "flux", "crd-v1alpha2.yaml"), testkit.Shared(t, "corpus", "seeds", "restate")),
		"builtin": {"--builtin", "CustomResourceDefinition,Service"},
	}
	if testkit.Full() {
		sets["operators"] = glob(t, "operators/*/crds")
		sets["builtin"] = []string{"--builtin", "all", "--own", "all", testkit.Shared(t, "corpus", "seeds", "flux", "crd-v1alpha1.yaml")}
	}
	return sets
}

func TestEveryCRDLoads(t *testing.T) {
	for target, load := range map[string]func(*testing.T, string){
		"pkl": loadPkl, "nickel": loadNickel, "go": vetGo, "jsonschema": loadJSONSchema,
	} {
		for name, args := range corpora(t) {
			t.Run(target+"/"+name, func(t *testing.T) {
				t.Parallel()
				load(t, generate(t, target, args...))
			})
		}
	}
}

// loadPkl resolves the type of every property of every class, which Pkl otherwise leaves until it is used.
func loadPkl(t *testing.T, dir string) {
	modules := filesIn(t, dir, ".pkl")
	driver := testkit.Write(t, filepath.Join(dir, "load.pkl"), `import "pkl:reflect"
local function typed(it) = it.properties.values.every((property) -> property.type != null)
loaded = import*("*/*/*.pkl").toMap().values.count((it) ->
  let (mirror = reflect.Module(it)) typed(mirror.moduleClass) && mirror.classes.values.every((it) -> typed(it)))`)
	if got := succeed(t, exec.Command(testkit.Program(t, "pkl"), "eval", "-x", "loaded", driver)); strings.TrimSpace(got) != strconv.Itoa(len(modules)) {
		t.Errorf("loaded %s of %d modules", got, len(modules))
	}
}

func loadNickel(t *testing.T, dir string) {
	var counts []string
	for _, path := range filesIn(t, dir, ".ncl") {
		counts = append(counts, `std.array.all (fun it => std.typeof it != 'Other) (std.record.values (import "`+path+`"))`)
	}
	driver := testkit.Write(t, filepath.Join(dir, "load.ncl"), "std.array.length (std.array.filter std.function.id ["+strings.Join(counts, ",\n")+"])")
	if got := succeed(t, exec.Command(testkit.Program(t, "nickel"), "export", driver)); strings.TrimSpace(got) != strconv.Itoa(len(counts)) {
		t.Errorf("loaded %s of %d files", got, len(counts))
	}
}

// goCommand runs in a module with this project's requirements, so that nothing is fetched or built again.
func goCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	_, requirements, _ := strings.Cut(testkit.Read(t, filepath.Join(testkit.Root(), "go.mod")), "\n")
	testkit.Write(t, filepath.Join(dir, "go.mod"), "module example.com/bindings\n"+requirements)
	testkit.Write(t, filepath.Join(dir, "go.sum"), testkit.Read(t, filepath.Join(testkit.Root(), "go.sum")))
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	return cmd
}

func vetGo(t *testing.T, dir string) {
	for _, path := range filesIn(t, dir, ".go") {
		source := []byte(testkit.Read(t, path))
		if formatted, err := format.Source(source); err != nil || !bytes.Equal(formatted, source) {
			t.Errorf("%s is not as gofmt would leave it: %v", path, err)
		}
	}
	succeed(t, goCommand(t, dir, "vet", "./..."))
}

func loadJSONSchema(t *testing.T, dir string) {
	for _, path := range filesIn(t, dir, ".json") {
		compileSchema(t, path)
	}
}

func TestGoWithKubernetesTypes(t *testing.T) {
	t.Parallel()
	dir := generate(t, "go", restateCRD(t), "--k8s-types")
	if source := testkit.Read(t, filepath.Join(dir, "restate.dev/v1/restatecluster_types.go")); !strings.Contains(source, "Env []corev1.EnvVar") {
		t.Error("env is not a list of corev1.EnvVar")
	}
	vetGo(t, dir)
}

func TestOutputIsTheSameWhateverTheOrderOfInputs(t *testing.T) {
	t.Parallel()
	paths := sample(glob(t, "crds-wide/*"), 20)
	reversed := slices.Clone(paths)
	slices.Reverse(reversed)
	for _, target := range []string{"pkl", "nickel", "go", "jsonschema"} {
		args := append([]string{"gen", target, "--check", "--out", generate(t, target, paths...)}, reversed...)
		if result := testkit.Run(t, args...); result.Status != 0 {
			t.Errorf("%s: %s", target, result.Output())
		}
	}
}

func TestHugeSchemasTakeLinearTime(t *testing.T) {
	t.Parallel()
	properties, names := object{}, []string{}
	for i := range 20_000 {
		name := string(rune(0x4e00 + i)) // No identifier can tell these apart.
		names = append(names, name)
		properties[name] = object{"type": "object", "properties": object{name: object{"type": "string"}}}
	}
	properties["text"] = object{"type": "string", "minLength": 1, "enum": names, "description": strings.Repeat("a b\n", 100_000)}
	version := object{"name": "v1", "served": true, "schema": object{"openAPIV3Schema": object{"properties": properties, "required": names}}}
	crd := testkit.Write(t, filepath.Join(t.TempDir(), "crd.json"), toJSON(object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": object{"group": "example.com", "names": object{"kind": "Huge"}, "versions": []any{version}},
	}))
	for target := range targets {
		cmd := testkit.Command(t, "gen", target, crd, "--out", t.TempDir())
		if succeed(t, cmd); cmd.ProcessState.UserTime() > 5*time.Second {
			t.Errorf("%s took %s of CPU", target, cmd.ProcessState.UserTime())
		}
	}
}
