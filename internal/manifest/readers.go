package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

// File is a file to be read.
type File struct {
	Path string
	// Named is true of a file that the user gave, and false of one that a search found.
	Named bool
	// Kind and APIVersion are the type that a bare value gets, if --kind was given.
	Kind, APIVersion string

	// alone marks the only path given, which has to be a manifest. Several may come from a glob or a hook.
	alone    bool
	programs *programSet
}

// Reader reads a format other than YAML and JSON. It is called for several
// files at once. An error means that the job could not be attempted.
type Reader func(ctx context.Context, file File) ([]*Object, []diag.Finding, error)

// ErrNotManifest is a Reader's answer for a file that a search should pass over and count.
var ErrNotManifest = errors.New("not a manifest")

// readers holds a Reader by lower-case extension, dot included.
var readers = map[string]Reader{}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isReadable(path string) bool {
	ext := extension(path)
	return ext == ".yaml" || ext == ".yml" || ext == ".json" || readers[ext] != nil
}

// Values returns the documents of YAML or JSON text that a program printed.
func Values(data []byte) ([]any, error) {
	var values []any
	for doc := range document.Split(document.Text(slices.Clone(data))) {
		value, problems := doc.Value()
		if problems != nil {
			return nil, fmt.Errorf("line %d: %s", problems[0].Line, problems[0].Message)
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, nil
}

// FromValue returns the objects in what a program gave for file: an object, a
// list or record of objects at any depth or, with file.Kind, a bare value.
func FromValue(file File, value any) ([]*Object, []diag.Finding) {
	var batch Batch
	file.collect(value, "", &batch)
	return batch.Objects, batch.Findings
}

// collect adds the objects in the member at field. Having no line, a fault names that member.
func (file File) collect(value any, field string, batch *Batch) {
	at := diag.Position{File: file.Path}
	content, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case isMap && file.Kind != "" && !isTyped(content):
		batch.Objects = append(batch.Objects, New(wrap(content, file), at))
	case isList:
		for i, item := range items {
			file.collect(item, fmt.Sprintf("%s[%d]", field, i), batch)
		}
	case isMap && (!holdsScalar(content) || !isTyped(content) && holdsObject(content)):
		// A record of objects may have one called `kind`. One with constants too may be a library, and gives only their faults.
		mixed := holdsScalar(content)
		for _, key := range slices.Sorted(maps.Keys(content)) {
			if !mixed || !isCollection(content[key]) {
				file.collect(content[key], strings.TrimPrefix(field+"."+key, "."), batch)
			}
		}
	default:
		eachObject(value, nil, func(value any, _ []any) {
			content, _ := value.(map[string]any)
			object := New(content, at)
			faults := identityFaults(object)
			if faults == nil {
				batch.Objects = append(batch.Objects, object)
			}
			for _, fault := range faults {
				fault.Field = strings.Trim(field+"."+fault.Field, ".")
				batch.Findings = append(batch.Findings, fault)
			}
		})
	}
}

func holdsScalar(content map[string]any) bool {
	for _, value := range content {
		switch value.(type) {
		case map[string]any, []any:
		default:
			return true
		}
	}
	return false
}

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
