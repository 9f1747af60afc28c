package manifest

import (
	"context"
	"fmt"
	"maps"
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

// hasTypeKey looks for a top-level apiVersion or kind, in any case.
func hasTypeKey(text string) bool {
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(line, ":")
		if key = strings.TrimRight(key, " "); strings.EqualFold(key, "apiVersion") || strings.EqualFold(key, "kind") ||
			key == `{"apiVersion"` || key == `{"kind"` {
			return true
		}
	}
	return false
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
	case !f.alone && configuresTool(content), !isTyped(content) && !isObjectList(value) && !f.meant() && !isMiscased(content):
		f.passedOver.Store(true)
	default:
		src.collect(value, nil, batch)
	}
}

func (f *fileText) unreadable(src *source, problems []document.Problem) []diag.Finding {
	lines := strings.Split(src.Text, "\n")
	findings := make([]diag.Finding, len(problems))
	for i, p := range problems {
		findings[i] = diag.Finding{
			Severity: diag.Error, Position: diag.Position{File: f.Path, Line: p.Line, Column: p.Column},
			Rule: p.Rule, Message: p.Message, Fix: p.Fix,
		}
		line := src.line(lines[min(p.Line-src.Line, len(lines)-1)], p.Line)
		key, _, _ := strings.Cut(line, ":")
		switch {
		case p.Rule == "limit":
		case !f.suspect():
			findings[i].Excerpt = line
		case p.Rule == "duplicate-key" && len(key)-len(strings.TrimLeft(key, " -")) == p.Column-1 && key != line:
			findings[i].Excerpt = key + ": " + secret.Hidden
		case p.Quotes != "":
			findings[i].Message = secret.NewRedactor(p.Quotes).Redact(p.Message)
		}
	}
	return findings
}

func isTyped(content map[string]any) bool {
	_, hasVersion := content["apiVersion"]
	_, hasKind := content["kind"]
	return hasVersion || hasKind
}

// isMiscased spots `ApiVersion` and `Kind`, as other languages' JSON writers spell them.
func isMiscased(content map[string]any) bool {
	keys := slices.Collect(maps.Keys(content))
	has := func(name string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) })
	}
	return has("apiVersion") && has("kind")
}

func isObjectList(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		content, _ := item.(map[string]any)
		return content["apiVersion"] != nil && content["kind"] != nil
	})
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

// identityFaults says why something cannot be sent to a server at all.
func identityFaults(o *Object) []diag.Finding {
	if o.Kind() == "List" && o.APIVersion() == "v1" {
		return listFaults(o)
	}
	if o.APIVersion() != "" && o.Kind() != "" {
		return nil
	}
	var faults []diag.Finding
	for _, name := range []string{"apiVersion", "kind"} {
		if stringAt(o.Content, name) != "" {
			continue
		}
		fault := o.Finding(diag.Error, name, "missing-type", name+" is missing")
		if value := o.Content[name]; value != nil && value != "" {
			fault.Message = name + " must be a string"
		}
		for _, key := range slices.Sorted(maps.Keys(o.Content)) {
			if key != name && strings.EqualFold(strings.Trim(key, "\u00a0\u200b"), name) {
				fault = o.Finding(diag.Error, key, "missing-type", name+" is missing")
				fault.Fix = fmt.Sprintf("did you mean `%s`?", name)
			}
		}
		faults = append(faults, fault)
	}
	if !isTyped(o.Content) && faults[0].Fix == "" && faults[1].Fix == "" {
		return []diag.Finding{o.Finding(diag.Error, "", "not-a-manifest", "this is not a Kubernetes object: it has no apiVersion and no kind")}
	}
	return faults
}

// configuresTool spots documents that look like objects and are settings of a program, which no server takes.
func configuresTool(content map[string]any) bool {
	apiVersion, kind := stringAt(content, "apiVersion"), stringAt(content, "kind")
	switch group, _, _ := strings.Cut(apiVersion, "/"); group {
	case "v1":
		// A kubeconfig has no metadata, and a misspelt ConfigMap has.
		return kind == "Config" && content["metadata"] == nil
	case "":
		// Drone and Woodpecker.
		return kind == "pipeline" || kind == "signature"
	case "skaffold", "kind.x-k8s.io", "k3d.io", "eksctl.io", "kpt.dev", "backstage.io", "scaffolder.backstage.io",
		"kubeadm.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io",
		"apiserver.config.k8s.io", "audit.k8s.io", "kustomize.config.k8s.io", "builtin":
		return true
	}
	return false
}
