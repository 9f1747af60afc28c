package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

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

// referenceKeys gives the keys that name files, in a kustomization and in the settings of its built-in plugins.
var referenceKeys = []struct {
	path string
	use  use
}{
	{"resources", usedAsResource}, {"bases", usedAsResource}, {"components", usedAsResource},
	{"patchesStrategicMerge", usedAsPatch}, {"patches.path", usedAsPatch}, {"patchesJson6902.path", usedAsPatch},
	{"secretGenerator.files", usedAsSecret}, {"secretGenerator.envs", usedAsSecret}, {"secretGenerator.env", usedAsSecret},
	{"configMapGenerator.files", usedAsData}, {"configMapGenerator.envs", usedAsData}, {"configMapGenerator.env", usedAsData},
	{"replacements.path", usedAsData}, {"configurations", usedAsData}, {"crds", usedAsData}, {"openapi.path", usedAsData},
	{"helmCharts.valuesFile", usedAsData},
	{"generators", usedAsPlugin}, {"transformers", usedAsPlugin}, {"validators", usedAsPlugin},
	{"path", usedAsPatch}, {"paths", usedAsPatch}, {"files", usedAsSecret}, {"envs", usedAsSecret}, {"targetFilePath", usedAsData},
}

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
	real := realPath(dir)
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
	if relative, err := filepath.Rel(realPath("."), real); err == nil && !g.absolute {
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

// remote matches what kustomize would fetch with git or HTTP.
var remote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(git::|https?:|(ssh|file)://|[a-z][a-z0-9-]*@[^/]*[:/]|github\.com[:/])`)
})

// follow notes what content refers to. Where content is text inside src, inline is the path to that text.
func (g *graph) follow(k *kustomization, src *source, content map[string]any, inline []any) {
	for _, key := range referenceKeys {
		eachString(content, nil, strings.Split(key.path, "."), func(path []any, name string) {
			if inline != nil {
				path = inline
			}
			if strings.HasSuffix(key.path, "files") {
				name = name[strings.IndexByte(name, '=')+1:]
			}
			file := filepath.Join(k.real, name)
			if filepath.IsAbs(name) {
				file = name
			}
			info, err := os.Stat(file)
			switch {
			case remote().MatchString(name) && (err != nil || info.IsDir() || strings.Contains(name, ":")):
				// The address is not quoted, since it may hold a token.
				k.remotes = append(k.remotes, diag.Finding{
					Severity: diag.Error, Position: src.locate(path).Position, Rule: "remote-base",
					Message: "this would be fetched from another repository", Fix: "pass --allow-remote",
				})
			case err != nil && (strings.Contains(name, "\n") || strings.HasPrefix(name, "{")):
				if key.use == usedAsPlugin {
					g.followPlugins(k, src, name, path)
				}
			case err != nil:
				k.faults = append(k.faults, src.finding(path, "kustomize", fmt.Sprintf("%s does not exist", filepath.Join(k.dir, name))))
			case info.IsDir():
				if child := g.at(file); child != nil {
					k.children = append(k.children, child)
				} else {
					k.faults = append(k.faults, src.finding(path, "kustomize", fmt.Sprintf("%s has no kustomization.yaml", filepath.Join(k.dir, name))))
				}
			default:
				g.addInput(k, file, key.use, src, path)
			}
		})
	}
}

func (g *graph) addInput(k *kustomization, file string, use use, src *source, path []any) {
	real := realPath(file)
	if _, known := k.uses[real]; known {
		return
	}
	k.uses[real], k.inputs = use, append(k.inputs, input{g.spelling(real), real, use})
	if use != usedAsPlugin && use != usedAsResource {
		return
	}
	// A resource can be a plugin's settings too, in a directory listed under `transformers`.
	if text, err := readFileText(File{Path: file}); err == nil && (use == usedAsPlugin || strings.Contains(text.text, "builtin")) {
		faults := k.faults
		if g.followPlugins(k, src, text.text, path); use == usedAsResource {
			// Its paths then start from the kustomization that uses it, not from this one.
			k.faults = faults
		}
	}
}

func (g *graph) followPlugins(k *kustomization, src *source, text string, path []any) {
	values, _ := Values([]byte(text))
	for _, value := range values {
		eachObject(value, nil, func(value any, _ []any) {
			if content, _ := value.(map[string]any); content["apiVersion"] == "builtin" {
				g.follow(k, src, content, path)
			}
		})
	}
}

// eachString visits the strings under a run of keys, going through any lists on the way.
func eachString(value any, path []any, keys []string, visit func(path []any, text string)) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			eachString(item, append(slices.Clip(path), i), keys, visit)
		}
	case map[string]any:
		for key, entry := range value {
			// Kustomize takes its own keys in any case.
			if len(keys) > 0 && strings.EqualFold(key, keys[0]) {
				eachString(entry, append(slices.Clip(path), key), keys[1:], visit)
			}
		}
	case string:
		if len(keys) == 0 && value != "" {
			visit(path, value)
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
