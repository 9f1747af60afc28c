package manifest

import (
	"context"
	"fmt"
	"slices"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

// sopsDocument is a document of a file that holds ciphertext.
type sopsDocument struct {
	source *source
	// stored is the value as the file has it, and opened has plaintext or stand-ins.
	stored, opened any
	decrypted      bool
}

// open returns the documents of a file that holds ciphertext, without SOPS's own notes.
func (f *fileText) open(ctx context.Context, decrypt bool) ([]sopsDocument, []diag.Finding, error) {
	var docs []sopsDocument
	var findings []diag.Finding
	hasNotes, hasObjects := false, false
	for doc := range document.Split(f.text) {
		src := &source{Document: doc, file: f.Path}
		stored, problems := doc.Value()
		if problems != nil && f.reportsSyntax(doc) {
			findings = append(findings, f.unreadable(src, problems)...)
		}
		if stored != nil {
			content, _ := stored.(map[string]any)
			hasNotes = hasNotes || mapAt(content, "sops") != nil
			hasObjects = hasObjects || isTyped(content) || f.takesBare()
			opened, _ := doc.Value()
			docs = append(docs, sopsDocument{source: src, stored: stored, opened: opened})
		}
	}
	if findings != nil || !hasObjects {
		return docs, findings, nil
	}
	if hasNotes && decrypt {
		return docs, nil, f.decrypt(ctx, docs)
	}
	var readable []sopsDocument
	for _, doc := range docs {
		content, _ := doc.opened.(map[string]any)
		paths := ciphertextPaths(doc.stored)
		switch {
		case !hasNotes && paths != nil:
			findings = append(findings, doc.finding(diag.Error, paths,
				"this is SOPS ciphertext, but the file has no `sops` section to decrypt it with", "copy the whole encrypted file"))
		case isCiphertext(stringAt(content, "kind")) || isCiphertext(stringAt(content, "apiVersion")):
			findings = append(findings, doc.finding(diag.Warning, [][]any{{"kind"}},
				"not checked, since even its kind is encrypted", "encrypt with --encrypted-regex '^(data|stringData)$'"))
		default:
			delete(content, "sops")
			doc.opened = eachCiphertext(doc.opened, nil, standIn)
			readable = append(readable, doc)
		}
	}
	return readable, findings, nil
}

// finding points at the first of paths in the file.
func (d sopsDocument) finding(severity diag.Severity, paths [][]any, message, fix string) diag.Finding {
	finding := diag.Finding{Severity: severity, Rule: "encrypted", Message: message, Fix: fix}
	for i, path := range paths {
		if at := d.source.locate(path).Position; i == 0 || at.Line < finding.Line {
			finding.Position = at
		}
	}
	return finding
}

func (f *fileText) decrypt(ctx context.Context, docs []sopsDocument) error {
	format := "yaml"
	if docs[0].source.JSON {
		format = "json"
	}
	plain, err := runSOPS(ctx, f.Path, format, f.text)
	if err != nil {
		return err
	}
	// The error is not passed on, since it could quote plaintext.
	values, err := readValues(plain)
	values = slices.DeleteFunc(values, func(value any) bool { content, isMap := value.(map[string]any); return isMap && len(content) == 0 })
	if err != nil || len(values) != len(slices.DeleteFunc(slices.Clone(docs), sopsDocument.onlyNotes)) {
		return fmt.Errorf("%s: what sops printed does not match the file's documents", f.Path)
	}
	for i := range docs {
		if docs[i].onlyNotes() {
			docs[i].opened = nil
			continue
		}
		docs[i].opened, docs[i].decrypted, values = values[0], true, values[1:]
		if ciphertextPaths(docs[i].opened) != nil {
			return fmt.Errorf("%s: values are still encrypted after sops has run, and ciphertext is never applied", f.Path)
		}
	}
	return nil
}

// onlyNotes spots what SOPS makes of an empty document.
func (d sopsDocument) onlyNotes() bool {
	content, _ := d.stored.(map[string]any)
	return len(content) == 1 && content["sops"] != nil
}

// readEncrypted reads a whole file that holds ciphertext.
func (f *fileText) readEncrypted(ctx context.Context, decrypt bool) (Batch, error) {
	docs, findings, err := f.open(ctx, decrypt)
	batch := Batch{Findings: findings}
	if err != nil {
		return batch, err
	}
	for _, doc := range docs {
		if doc.onlyNotes() {
			continue
		}
		first := len(batch.Objects)
		f.accept(doc.source, doc.opened, &batch)
		for _, object := range batch.Objects[first:] {
			doc.mark(object)
		}
	}
	return batch, nil
}

// mark notes which values of an object were encrypted.
func (d sopsDocument) mark(o *Object) {
	from := o.origin.(*written)
	stored, _ := valueAt(d.stored, from.path)
	if from.bare {
		stored = map[string]any{"spec": stored}
	}
	o.sops = &sopsValues{paths: ciphertextPaths(stored)}
	o.Encrypted = !d.decrypted && o.sops.paths != nil
	for _, path := range o.sops.paths {
		// Where everything is encrypted, what names the object is no secret.
		if value, _ := valueAt(o.Content, path); d.decrypted && len(path) > 1 && (path[0] != "metadata" || len(path) > 2) {
			o.sops.plain = append(o.sops.plain, scalarText(value))
		}
	}
}
