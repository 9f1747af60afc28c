package manifest

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/api/crds"
)

// wrap makes a bare value the spec of an object, named by its `name` or else after its file.
func wrap(spec map[string]any, file File) map[string]any {
	name := stringAt(spec, "name")
	if name == "" {
		name, _, _ = strings.Cut(filepath.Base(file.Path), ".")
	}
	name = strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(name))
	return map[string]any{"apiVersion": file.APIVersion, "kind": file.Kind, "metadata": map[string]any{"name": name}, "spec": spec}
}

// ownKind returns the type of one of davit's kinds.
func ownKind(name string) (apiVersion, kind string, err error) {
	files, err := fs.Glob(crds.FS, "*.yaml")
	if err != nil {
		return "", "", err
	}
	var known []string
	for _, file := range files {
		data, err := crds.FS.ReadFile(file)
		if err != nil {
			return "", "", err
		}
		definitions, _ := Parse(file, data)
		for _, definition := range definitions {
			spec := mapAt(definition.Content, "spec")
			kind = stringAt(mapAt(spec, "names"), "kind")
			if strings.EqualFold(kind, name) {
				return stringAt(spec, "group") + "/v1", kind, nil
			}
			known = append(known, kind)
		}
	}
	slices.Sort(known)
	return "", "", fmt.Errorf("--kind %s is not one of davit's kinds: %s", name, strings.Join(known, ", "))
}
