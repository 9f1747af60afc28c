package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// use is what a kustomization does with a file.
type use int

const (
	usedAsResource use = iota
	usedAsPatch
	usedAsSecret
	usedAsData
	usedAsPlugin
)

// kustomization is what davit knows of one before kustomize builds it.
type kustomization struct {
	dir, file string // as the user would spell them
	real      string
	component bool
	source    *source
	content   map[string]any

	inputs   []input
	uses     map[string]use // by real path
	children []*kustomization
	// faults stop a build, and so do remotes unless they are allowed.
	faults, remotes []diag.Finding
}

// input is a file that a kustomization names.
type input struct {
	path, real string
	use        use
}

// graph holds the kustomizations met so far.
type graph struct {
	byDir     map[string]*kustomization // nil where there is none
	ancestors map[string][]*kustomization
	scanned   map[string][]*kustomization
	// absolute says that the user gave absolute paths.
	absolute bool
}

func newGraph(absolute bool) *graph {
	return &graph{map[string]*kustomization{}, map[string][]*kustomization{}, map[string][]*kustomization{}, absolute}
}

// at returns the kustomization in a directory, or nil.
func (g *graph) at(dir string) *kustomization {
	index := slices.IndexFunc(kustomizationNames, func(name string) bool { return exists(dir, name) })
	if index < 0 {
		return nil
	}
	real := config.RealPath(dir)
	if k, known := g.byDir[real]; known {
		return k
	}
	dir = g.spelling(real)
	k := &kustomization{dir: dir, file: filepath.Join(dir, kustomizationNames[index]), real: real, uses: map[string]use{}}
	k.read()
	// Flux has a kind of the same name, which is an ordinary object.
	if version := stringAt(k.content, "apiVersion"); strings.HasPrefix(version, "kustomize.toolkit.fluxcd.io/") {
		g.byDir[real] = nil
		return nil
	}
	g.byDir[real] = k
	k.component = k.content["kind"] == "Component"
	g.follow(k, k.source, k.content, nil)
	return k
}

// spelling gives a real path as the user would: from the working directory, or absolute.
func (g *graph) spelling(real string) string {
	if relative, err := filepath.Rel(config.RealPath("."), real); err == nil && !g.absolute {
		return relative
	}
	return real
}

func (k *kustomization) read() {
	text, err := readFileText(File{Path: k.file, Named: true})
	if err != nil {
		k.faults = append(k.faults, fileError(k.file, "unreadable", err.Error(), ""))
		return
	}
	for doc := range document.Split(text.text) {
		src := &source{Document: doc, file: k.file}
		value, problems := doc.Value()
		if problems != nil {
			k.faults = append(k.faults, text.unreadable(src, problems)...)
		} else if content, isMap := value.(map[string]any); isMap && k.content == nil {
			k.source, k.content = src, content
		}
	}
}

// reach returns k and all that it builds on, outermost first.
func (k *kustomization) reach() []*kustomization {
	all, seen := []*kustomization{k}, map[*kustomization]bool{k: true}
	for i := 0; i < len(all); i++ {
		for _, child := range slices.Backward(all[i].children) {
			if !seen[child] {
				all, seen[child] = append(all, child), true
			}
		}
	}
	return all
}

// copiesValues reports whether k may copy a field of one object into another.
func (k *kustomization) copiesValues() bool {
	return k.content["replacements"] != nil || k.content["vars"] != nil || k.content["transformers"] != nil
}

func (k *kustomization) realFile() string { return filepath.Join(k.real, filepath.Base(k.file)) }

// hasOwnSchema reports whether k may replace the schema by which patches merge. A remote base cannot be seen into.
func (k *kustomization) hasOwnSchema() bool { return k.content["openapi"] != nil || k.remotes != nil }
