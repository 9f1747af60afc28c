package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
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
			g.followReference(k, reference{src: src, path: path, use: key.use, name: name, keyed: strings.HasSuffix(key.path, "files")})
		})
	}
}

// reference is a name of a file or directory, and where it is written.
type reference struct {
	src  *source
	path []any
	use  use
	name string
	// keyed names may be KEY=FILE.
	keyed bool
}

func (g *graph) followReference(k *kustomization, ref reference) {
	name := ref.name
	if ref.keyed {
		name = name[strings.IndexByte(name, '=')+1:]
	}
	file := filepath.Join(k.real, name)
	if filepath.IsAbs(name) {
		file = name
	}
	fail := func(message string) { k.faults = append(k.faults, ref.src.finding(ref.path, "kustomize", message)) }
	// These two quote nothing, since an address may hold a token, and KEY=FILE may be meant as a literal.
	unquoted := func(rule, message, fix string) diag.Finding {
		return diag.Finding{Severity: diag.Error, Position: ref.src.locate(ref.path).Position, Rule: rule, Message: message, Fix: fix}
	}
	switch info, err := os.Stat(file); {
	case remote().MatchString(name) && (err != nil || info.IsDir() || strings.Contains(name, ":")):
		k.remotes = append(k.remotes, unquoted("remote-base", "this would be fetched from another repository", "pass --allow-remote"))
	case err != nil && ref.use == usedAsSecret && name != ref.name:
		k.faults = append(k.faults, unquoted("kustomize", "the file named after the = does not exist", ""))
	case err != nil && (strings.Contains(name, "\n") || strings.HasPrefix(name, "{")):
		if ref.use == usedAsPlugin {
			g.followPlugins(k, ref.src, name, ref.path)
		}
	case err != nil:
		fail(filepath.Join(k.dir, name) + " does not exist")
	case !info.IsDir():
		g.addInput(k, file, ref.use, ref.src, ref.path)
	case g.at(file) == nil:
		fail(filepath.Join(k.dir, name) + " has no kustomization.yaml")
	default:
		k.children = append(k.children, g.at(file))
	}
}

func (g *graph) addInput(k *kustomization, file string, use use, src *source, path []any) {
	real := config.RealPath(file)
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
	values, _ := readValues([]byte(text))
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
