// Package xproto reads XOS's model language, and gives each model as a
// CustomResourceDefinition.
package xproto

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"davit.dev/davit/api/xos"
	"davit.dev/davit/internal/diag"
)

// Limits far above any real model, which keep the output proportional to the input.
const (
	maxDepth  = 32
	maxFields = 10_000
	// maxBytes bounds all the CRDs together, since each repeats what it inherits.
	maxBytes = 32 << 20
)

// MaxFileBytes is the most that one file may hold.
const MaxFileBytes = 4 << 20

// File is one source file.
type File struct {
	Name string
	Data []byte
}

// CRD is the definition of one model.
type CRD struct {
	// Name is PLURAL.GROUP.
	Name string
	// Content is JSON-like, with int64 and float64.
	Content map[string]any
	// Position is where the model is declared.
	Position diag.Position
}

// Read returns a CRD for each model that is not abstract, or none if any
// finding is an error. A model may inherit from one in any of the files, and
// from davit's own versions of XOS's core models.
func Read(files []File) ([]CRD, []diag.Finding) {
	r := &reader{models: map[string][]*message{}, enums: map[string][]any{}, flattened: map[*message][]*field{}}
	for _, source := range files {
		parsed, findings := parse(source.Name, source.Data)
		r.findings = append(r.findings, findings...)
		if parsed != nil {
			r.add(parsed)
		}
	}
	if diag.HasErrors(r.findings) {
		return nil, diag.Sort(r.findings)
	}
	given := r.files
	r.addBuiltIn()

	var crds []CRD
	declared := map[string]diag.Position{}
	for _, file := range given {
		for _, m := range file.messages {
			const emptyModelBytes = 2000
			if r.fieldCount = 0; !r.grow(emptyModelBytes, m.name.at) {
				break
			}
			if m.options["abstract"].isTrue() {
				r.object(r.flatten(m, nil), nil) // for its findings
				continue
			}
			crd := r.definition(m)
			if first, repeated := declared[crd.Name]; repeated {
				r.errorf(m.name.at, "%s would be %s, as is the model at %s", m.name.text, crd.Name, first)
			}
			declared[crd.Name] = m.name.at
			crds = append(crds, crd)
		}
	}
	if diag.HasErrors(r.findings) {
		crds = nil
	}
	return crds, diag.Sort(r.findings)
}

type reader struct {
	files      []*file
	models     map[string][]*message
	enums      map[string][]any
	flattened  map[*message][]*field
	fieldCount int // of the model being converted
	bytes      int // of all the CRDs so far, roughly
	findings   []diag.Finding
}

func (r *reader) add(f *file) {
	r.files = append(r.files, f)
	for name, values := range f.enums {
		if r.enums[name] == nil {
			r.enums[name] = values
		}
	}
	for _, m := range f.messages {
		r.models[m.name.text] = append(r.models[m.name.text], m)
	}
}

func (r *reader) addBuiltIn() {
	names, _ := fs.Glob(xos.Models, "*.xproto") // the pattern is valid
	for _, name := range names {
		data, _ := xos.Models.ReadFile(name) // just listed
		parsed, _ := parse(name, data)       // the generated CRDs prove that it parses
		parsed.builtIn = true
		r.add(parsed)
	}
}

// grow counts output against the limit, and reports the first that goes over it.
func (r *reader) grow(bytes int, at diag.Position) bool {
	if r.bytes > maxBytes {
		return false
	}
	if r.bytes += bytes; r.bytes > maxBytes {
		r.errorf(at, "the models would take more than %d MiB as CRDs", maxBytes>>20)
	}
	return r.bytes <= maxBytes
}

func (r *reader) errorf(at diag.Position, format string, args ...any) {
	r.findings = append(r.findings, diag.Finding{Severity: diag.Error, Position: at, Rule: "xproto-model", Message: fmt.Sprintf(format, args...)})
}

func (r *reader) warnf(at diag.Position, rule, format string, args ...any) {
	r.findings = append(r.findings, diag.Finding{Severity: diag.Warning, Position: at, Rule: rule, Message: fmt.Sprintf(format, args...)})
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// find prefers a model of the same file, then of the same group, then of any given file.
func (r *reader) find(name string, from *message) *message {
	candidates := r.models[unqualified(name)]
	for _, fits := range []func(*message) bool{
		func(m *message) bool { return m.file == from.file },
		func(m *message) bool { return m.file.builtIn == from.file.builtIn && group(m) == group(from) },
		func(*message) bool { return true },
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return candidates[i]
		}
	}
	return nil
}

// flatten returns a model's fields with those it inherits. Its own override
// its bases', and an earlier base's override a later one's, as in Python.
func (r *reader) flatten(m *message, heirs []*message) []*field {
	if fields, done := r.flattened[m]; done {
		return fields
	}
	var fields []*field
	named := map[string]bool{}
	for _, f := range m.fields {
		if named[f.name.text] {
			r.errorf(f.name.at, "%s has two fields named %s", m.name.text, f.name.text)
		}
		named[f.name.text] = true
		fields = append(fields, f)
	}
	heirs = append(heirs, m)
	for _, name := range m.bases {
		base := r.find(name.text, m)
		switch {
		case base == nil:
			r.warnf(name.at, "xproto-base", "the base %s is declared in none of the files, so it adds no fields", name.text)
			continue
		case slices.Contains(heirs, base):
			r.errorf(name.at, "%s inherits from itself", name.text)
			continue
		case len(heirs) > maxDepth:
			r.errorf(name.at, "inheritance is more than %d deep", maxDepth)
			continue
		case base.file.builtIn && !m.file.builtIn:
			r.warnf(name.at, "xproto-base", "the base %s is declared in none of the files, so davit's own is used", name.text)
		}
		for _, f := range r.flatten(base, heirs) {
			if !named[f.name.text] {
				named[f.name.text] = true
				fields = append(fields, f)
			}
		}
	}
	r.flattened[m] = fields
	return fields
}
