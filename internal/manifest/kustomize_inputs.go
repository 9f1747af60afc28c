package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
)

func (b *builder) readLayer(ctx context.Context, k *kustomization) error {
	b.findings = append(b.findings, k.faults...)
	if !b.options.AllowRemote {
		b.findings = append(b.findings, k.remotes...)
	}
	if k.source == nil {
		return nil
	}
	b.texts[k.realFile()] = k.source.Text
	b.noteSecrets(secret.Values(k.content)...)
	b.sources.addSettings(k)
	for _, key := range [][]string{{"patches", "patch"}, {"patchesJson6902", "patch"}, {"patchesStrategicMerge"}, {"generators"}, {"transformers"}} {
		eachString(k.content, nil, key, func(path []any, text string) { b.readInline(k, path, text) })
	}
	for _, in := range slices.Backward(k.inputs) {
		if _, known := b.texts[in.real]; known || in.use == usedAsData {
			continue
		}
		read := b.readManifest
		if in.use == usedAsSecret {
			read = b.readSecret
		}
		if err := read(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

// noteSecrets keeps values out of kustomize's errors, which quote their input freely.
func (b *builder) noteSecrets(values ...string) {
	for _, value := range values {
		b.secrets = append(b.secrets, value)
		for line := range strings.Lines(value) {
			_, assigned, _ := strings.Cut(line, "=")
			b.secrets = append(b.secrets, line, assigned, strings.Trim(assigned, "\"'\n"), fmt.Sprintf("%d", []byte(strings.TrimSpace(line))))
		}
	}
}

func (b *builder) readSecret(ctx context.Context, in input) error {
	data, err := readFile(in.real)
	if err != nil {
		return err
	}
	text := string(data)
	if b.options.Decrypt && strings.Contains(text, ciphertextPrefix) {
		if data, err = runSOPS(ctx, in.path, sopsFormat(in.path, text), text); err != nil {
			return err
		}
		text = string(data)
	}
	b.texts[in.real] = text
	b.noteSecrets(text)
	return nil
}

func (b *builder) readManifest(ctx context.Context, in input) error {
	text, err := readFileText(File{Path: in.path, Named: true})
	if os.IsPermission(err) {
		return err
	} else if err != nil {
		b.findings = append(b.findings, fileError(in.path, "unreadable", err.Error(), ""))
		return nil
	}
	b.texts[in.real] = text.text
	if !text.holdsCiphertext() {
		b.readDocuments(text, in.use, 1)
		return nil
	}
	docs, findings, err := text.open(ctx, b.options.Decrypt)
	b.findings = append(b.findings, findings...)
	var opened []string
	for _, doc := range docs {
		if err == nil && !doc.onlyNotes() {
			// JSON-like values always have a JSON form.
			data, _ := json.Marshal(doc.opened)
			opened = append(opened, string(data))
			b.addDocument(doc.source, doc.opened, in.use, doc.mark)
		}
	}
	b.texts[in.real] = "---\n" + strings.Join(opened, "\n---\n")
	return err
}

// readDocuments reads text that starts at a line of its file.
func (b *builder) readDocuments(text *fileText, use use, line int) {
	for doc := range document.Split(text.text) {
		doc.Line += line - 1
		src := &source{Document: doc, file: text.Path}
		if value, problems := doc.Value(); problems != nil {
			b.findings = append(b.findings, text.unreadable(src, problems)...)
		} else if value != nil {
			b.addDocument(src, value, use, func(*Object) {})
		}
	}
}

// readInline reads a patch that is written inside the kustomization.
func (b *builder) readInline(k *kustomization, path []any, text string) {
	if !strings.ContainsAny(text, "\n{") {
		return
	}
	at := k.source.locate(path)
	inline := newFileText(File{Path: k.file, Named: true}, document.Text([]byte(text)))
	inline.suspect = func() bool { return secret.Suspect(k.source.Text) }
	if at.value == nil || at.value.Style != yaml.LiteralStyle {
		// Its lines are not the file's, so it is read for its faults and its secrets alone.
		patches, findings := b.sources.patches, len(b.findings)
		b.readDocuments(inline, usedAsPatch, 1)
		b.sources.patches = patches
		for i := findings; i < len(b.findings); i++ {
			b.findings[i].Position, b.findings[i].Excerpt = at.Position, ""
		}
		return
	}
	// With its indentation put back, places in the patch are places in the file.
	content := strings.TrimLeft(text, "\n")
	first := k.source.layout().lines[at.value.Line+1+len(text)-len(content)-k.source.Line]
	indent := strings.Repeat(" ", max(len(first)-strings.IndexByte(content+"\n", '\n'), 0))
	var indented strings.Builder
	for line := range strings.Lines(inline.text) {
		if !strings.HasPrefix(line, "---") {
			indented.WriteString(indent)
		}
		indented.WriteString(line)
	}
	inline.text = indented.String()
	b.readDocuments(inline, usedAsPatch, at.value.Line+1)
}

func (b *builder) addDocument(src *source, value any, use use, mark func(*Object)) {
	if operations, isList := value.([]any); isList && use == usedAsPatch {
		b.sources.patches = append(b.sources.patches, patch{source: src, operations: operations})
		for _, operation := range operations {
			operation, _ := operation.(map[string]any)
			if path := stringAt(operation, "path"); strings.HasPrefix(path, "/data") || strings.HasPrefix(path, "/stringData") {
				b.noteSecrets(secret.Values(map[string]any{"stringData": operation["value"]})...)
			}
		}
		return
	}
	eachObject(value, nil, func(value any, path []any) {
		content, _ := value.(map[string]any)
		object := src.object(content, path)
		mark(object)
		b.noteSecrets(object.SecretValues()...)
		switch use {
		case usedAsPatch:
			b.sources.patches = append(b.sources.patches, patch{source: src, merged: object})
		case usedAsResource:
			b.findings = append(b.findings, identityFaults(object)...)
			b.sources.addResource(object)
		}
	})
}
