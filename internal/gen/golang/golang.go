// Package golang prints kinds as Go types that controller-runtime can use.
package golang

import (
	"cmp"
	"context"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// Options are the choices that users have.
type Options struct {
	// Module, if set, is the module path of a go.mod to write.
	Module string
	// KubernetesTypes uses the types of k8s.io/api where a CRD embeds them.
	KubernetesTypes bool
}

// kubernetesModules is the version of k8s.io modules that a new go.mod asks for.
const kubernetesModules = "v0.37.2"

// Generate prints a package for each group and version. Kinds must be sorted, as by gen.Distinct.
func Generate(ctx context.Context, kinds []*schema.Kind, options Options) ([]gen.File, error) {
	var packages [][]*schema.Kind
	for i, kind := range kinds {
		if i == 0 || kind.APIVersion() != kinds[i-1].APIVersion() {
			packages = append(packages, nil)
		}
		packages[len(packages)-1] = append(packages[len(packages)-1], kind)
	}
	printed, err := gen.Each(ctx, packages, func(kinds []*schema.Kind) []gen.File { return newPackage(kinds, options).files() })
	files := slices.Concat(printed...)
	if options.Module != "" {
		text := fmt.Sprintf("module %s\n\ngo 1.26.0\n\nrequire k8s.io/apimachinery %s\n", options.Module, kubernetesModules)
		if options.KubernetesTypes {
			text += "\nrequire k8s.io/api " + kubernetesModules + "\n"
		}
		files = append(files, gen.File{Path: "go.mod", Data: []byte(text), IfChanged: gen.Keep})
	}
	return files, err
}

type goPackage struct {
	kinds []*schema.Kind
	names *gen.Names
	// objects and lists hold the Go names of each kind and of its list.
	objects, lists map[*schema.Kind]string
	// helpers holds the support code that the package has used.
	helpers map[string]bool
}

func newPackage(kinds []*schema.Kind, options Options) *goPackage {
	p := &goPackage{kinds: kinds, objects: map[*schema.Kind]string{}, lists: map[*schema.Kind]string{}, helpers: map[string]bool{}}
	reserved := map[string]bool{"GroupVersion": true, "AddToScheme": true, "IntOrString": true}
	taken := func(name string) bool { return reserved[name] }
	for _, kind := range kinds {
		p.objects[kind] = gen.Numbered(gen.Pascal(kind.Name), taken)
		reserved[p.objects[kind]] = true
	}
	for _, kind := range kinds {
		p.lists[kind] = gen.Numbered(p.objects[kind]+"List", taken)
		reserved[p.lists[kind]] = true
	}
	p.names = gen.Name(kinds, gen.Naming{Reserved: taken, WithKind: true, Imports: func(t, kubernetes *schema.Type) bool {
		path, _ := importOf(kubernetes)
		return t == schema.ObjectMeta() || options.KubernetesTypes && path != ""
	}})
	return p
}

func (p *goPackage) files() []gen.File {
	var files []gen.File
	shared := p.newFile()
	for _, kind := range p.kinds {
		f := p.newFile()
		f.kind(kind)
		for _, named := range p.names.Declared {
			if named.Kind == kind && named.Kubernetes != nil {
				shared.declare(named)
			} else if named.Kind == kind {
				f.declare(named)
			}
		}
		files = append(files, f.finish(strings.ToLower(p.objects[kind])+"_types.go", ""))
	}
	if shared.Len() > 0 {
		files = append(files, shared.finish("kubernetes.go", ""))
	}
	f := p.newFile()
	f.register()
	for _, name := range slices.Sorted(maps.Keys(p.helpers)) {
		f.helper(name)
	}
	return append(files, f.finish("register.go", "// Package "+p.name()+" holds the kinds of "+p.kinds[0].APIVersion()+".\n"))
}

func (p *goPackage) name() string {
	name := strings.ReplaceAll(p.kinds[0].Version, "-", "")
	if token.IsKeyword(name) || name == "main" {
		name += "api"
	}
	return name
}

// file is Go source under way. It is written as gofmt would leave it, since formatting would take most of the time.
type file struct {
	*goPackage
	strings.Builder
	// imports maps a path to its alias, which may be empty.
	imports map[string]string
}

func (p *goPackage) newFile() *file { return &file{goPackage: p, imports: map[string]string{}} }

func (f *file) printf(format string, args ...any) { fmt.Fprintf(f, format, args...) }

func (f *file) finish(name, packageDoc string) gen.File {
	var standard, others string
	for _, path := range slices.Sorted(maps.Keys(f.imports)) {
		line := "\t" + strings.TrimSpace(f.imports[path]+` "`+path+`"`) + "\n"
		if strings.Contains(path, ".") {
			others += line
		} else {
			standard += line
		}
	}
	text := "// " + gen.Marker + "\n\n" + packageDoc + "package " + f.name() + "\n"
	if len(f.imports) > 0 {
		text += "\nimport (\n" + strings.Trim(standard+"\n"+others, "\n") + "\n)\n"
	}
	dir := gen.GroupDir(f.kinds[0]) + "/" + f.kinds[0].Version + "/"
	// A package is generated whole, since its kinds share types and names.
	return gen.File{Path: dir + name, Data: []byte(text + f.String()), Replaces: dir + "*.go"}
}

const (
	metaPath    = "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimePath = "k8s.io/apimachinery/pkg/runtime"
)

// importOf finds the Go package of a built-in type; path is empty outside k8s.io/api and meta/v1.
func importOf(t *schema.Type) (path, alias string) {
	if strings.HasPrefix(t.ID, "io.k8s.apimachinery.pkg.apis.meta.v1.") {
		return metaPath, "metav1"
	}
	if rest, found := strings.CutPrefix(t.ID, "io.k8s.api."); found {
		parts := strings.Split(rest, ".")
		return "k8s.io/api/" + parts[0] + "/" + parts[1], parts[0] + parts[1]
	}
	return "", ""
}

func (f *file) register() {
	f.imports[metaPath], f.imports[runtimePath], f.imports[runtimePath+"/schema"] = "metav1", "", ""
	first := f.kinds[0]
	f.printf("\n// GroupVersion is the API that this package describes.\n")
	f.printf("var GroupVersion = schema.GroupVersion{Group: %q, Version: %q}\n", first.Group, first.Version)
	f.printf("\n// AddToScheme registers every kind of this package.\nfunc AddToScheme(scheme *runtime.Scheme) error {\n")
	for _, kind := range f.kinds {
		f.printf("\tscheme.AddKnownTypeWithName(GroupVersion.WithKind(%q), &%s{})\n", kind.Name, f.objects[kind])
		listKind := cmp.Or(kind.ListName, kind.Name+"List")
		if !slices.ContainsFunc(f.kinds, func(other *schema.Kind) bool { return other.Name == listKind }) {
			f.printf("\tscheme.AddKnownTypeWithName(GroupVersion.WithKind(%q), &%s{})\n", listKind, f.lists[kind])
		}
	}
	f.printf("\tmetav1.AddToGroupVersion(scheme, GroupVersion)\n\treturn nil\n}\n")
}
