package manifest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
)

// Parse reads the objects in YAML or JSON text. Findings name file. It decrypts nothing.
func Parse(file string, data []byte) ([]*Object, []diag.Finding) {
	text := newFileText(File{Path: file, Named: true, alone: true}, document.Text(slices.Clone(data)))
	var batch Batch
	if text.holdsCiphertext() {
		// Only decrypting can fail.
		batch, _ = text.readEncrypted(context.Background(), false)
		return batch.Objects, batch.Findings
	}
	for doc := range text.documents {
		text.read(doc, &batch)
	}
	return batch.Objects, batch.Findings
}

// fileText is a YAML or JSON file, whose documents may be read side by side.
type fileText struct {
	File
	text string
	// meant reports whether the file is meant as a manifest, so that what is wrong with it is an error.
	meant   func() bool
	suspect func() bool
	// passedOver is set once a document has been left out.
	passedOver atomic.Bool
}

func newFileText(file File, text string) *fileText {
	return &fileText{
		File: file, text: text,
		meant:   sync.OnceValue(func() bool { return file.alone || hasTypeKey(text) }),
		suspect: sync.OnceValue(func() bool { return secret.Suspect(text) }),
	}
}

// documents yields the file's documents and, in place of a large List, its items.
func (f *fileText) documents(yield func(document.Document) bool) {
	for doc := range document.Split(f.text) {
		var items []document.Document
		if len(doc.Text) > partBytes {
			items = doc.Items()
		}
		if items == nil && !yield(doc) {
			return
		}
		for _, item := range items {
			if !yield(item) {
				return
			}
		}
	}
}

// read adds a document's objects and findings to batch.
func (f *fileText) read(doc document.Document, batch *Batch) {
	value, problems := doc.Value()
	src := &source{Document: doc, file: f.Path}
	if problems == nil {
		f.accept(src, value, batch)
	} else if f.reportsSyntax(doc) {
		batch.Findings = append(batch.Findings, f.unreadable(src, problems)...)
	} else {
		f.passedOver.Store(true)
	}
}

func (f *fileText) reportsSyntax(doc document.Document) bool {
	// Without a parse there is no telling how deep the keys lie, so any will do.
	text := strings.ReplaceAll(doc.Text, "\x00", "")
	return f.Named || strings.Contains(text, "apiVersion") && strings.Contains(text, "kind") || f.meant()
}

func (f *fileText) takesBare() bool { return f.Kind != "" && f.Named }

func (f *fileText) holdsCiphertext() bool { return strings.Contains(f.text, ciphertextPrefix) }

// accept adds what a document's value holds to batch.
func (f *fileText) accept(src *source, value any, batch *Batch) {
	content, _ := value.(map[string]any)
	switch {
	case value == nil:
	case f.takesBare() && content != nil && !isTyped(content):
		src.bare = true
		batch.Objects = append(batch.Objects, src.object(wrap(content, f.File), nil))
	case !f.alone && (configuresTool(content) || holdsChartValues(f.Path, content)),
		!isTyped(content) && !isObjectList(value) && !f.meant() && !isMiscased(content):
		f.passedOver.Store(true)
	default:
		src.collect(value, nil, batch)
	}
}

func (f *fileText) unreadable(src *source, problems []document.Problem) []diag.Finding {
	lines := sync.OnceValue(func() []string { return strings.Split(src.Text, "\n") })
	findings := make([]diag.Finding, len(problems))
	for i, p := range problems {
		findings[i] = diag.Finding{
			Severity: diag.Error, Position: diag.Position{File: f.Path, Line: p.Line, Column: p.Column},
			Rule: p.Rule, Message: p.Message, Fix: p.Fix,
		}
		if p.Rule == "limit" {
			continue
		}
		line := src.line(lines()[min(p.Line-src.Line, len(lines())-1)], p.Line)
		key, _, _ := strings.Cut(line, ":")
		switch {
		case !f.suspect():
			findings[i].Excerpt = line
		case p.Quotes != "":
			findings[i].Message = secret.NewRedactor(p.Quotes).Redact(p.Message)
		case p.Rule == "duplicate-key" && len(key)-len(strings.TrimLeft(key, " -")) == p.Column-1 && key != line:
			findings[i].Excerpt = key + ": " + secret.Hidden
		}
	}
	return findings
}

// collect adds the object at path to batch or, if it is a list, its items.
func (s *source) collect(value any, path []any, batch *Batch) {
	eachObject(value, path, func(value any, path []any) {
		content, _ := value.(map[string]any)
		object := s.object(content, path)
		if faults := identityFaults(object); faults != nil {
			if !isTyped(content) {
				// Nothing says what this is, so it may be the stray half of a Secret.
				faults[0].Excerpt = ""
			}
			batch.Findings = append(batch.Findings, faults...)
		} else {
			batch.Objects = append(batch.Objects, object)
		}
	})
}
