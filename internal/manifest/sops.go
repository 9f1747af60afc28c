package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

const ciphertextPrefix = "ENC[AES256_GCM,"

// sopsValues says which values of an object were encrypted.
type sopsValues struct {
	paths [][]any
	// plain holds them once they are decrypted.
	plain []string
}

// Concealed reports whether a field's value is a stand-in for an encrypted
// one, so that nothing can be said about it. Findings on its value are false.
func (o *Object) Concealed(field string) bool {
	if !o.Encrypted || o.sops == nil {
		return false
	}
	path, exact := fieldPath(o.Content, field)
	return exact && slices.ContainsFunc(o.sops.paths, func(p []any) bool { return slices.Equal(p, path) })
}

func isCiphertext(text string) bool {
	return strings.HasPrefix(text, ciphertextPrefix) && strings.HasSuffix(text, "]")
}

// eachCiphertext visits the encrypted values, and puts what visit returns in their place.
func eachCiphertext(value any, path []any, visit func(path []any, text string) any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if key != "sops" || len(path) > 0 {
				value[key] = eachCiphertext(entry, append(path, key), visit)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = eachCiphertext(item, append(path, i), visit)
		}
	case string:
		if isCiphertext(value) {
			return visit(slices.Clone(path), value)
		}
	}
	return value
}

func ciphertextPaths(value any) (paths [][]any) {
	eachCiphertext(value, nil, func(path []any, text string) any {
		paths = append(paths, path)
		return text
	})
	return paths
}

// standIn gives a value of the encrypted one's type that most fields accept.
func standIn(path []any, text string) any {
	switch {
	case strings.HasSuffix(text, "type:int]"), strings.HasSuffix(text, "type:float]"):
		return int64(1)
	case strings.HasSuffix(text, "type:bool]"):
		return false
	case len(path) > 1 && (path[len(path)-2] == "data" || path[len(path)-2] == "binaryData"):
		return "e30=" // {} in base64, since a registry's credentials must be JSON
	case len(path) > 1 && path[len(path)-2] == "stringData", path[len(path)-1] == "data":
		return "{}"
	}
	// Digits serve as a name and as a quantity. The items of a list must differ.
	digits := "1"
	for _, step := range path {
		if index, isIndex := step.(int); isIndex {
			digits += strconv.Itoa(index)
		}
	}
	return digits
}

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
			findings = append(findings, doc.finding(diag.Error, paths, "this is SOPS ciphertext, but the file has no `sops` section to decrypt it with", "copy the whole encrypted file"))
		case isCiphertext(stringAt(content, "kind")) || isCiphertext(stringAt(content, "apiVersion")):
			findings = append(findings, doc.finding(diag.Warning, [][]any{{"kind"}}, "not checked, since even its kind is encrypted", "encrypt with --encrypted-regex '^(data|stringData)$'"))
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
	values, err := Values(plain)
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

func runSOPS(ctx context.Context, path, format, text string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, "/dev/stdin")
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(text), &stderr
	plain, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s is encrypted, and sops is not on PATH; install it from https://getsops.io", path)
	} else if err != nil {
		return nil, fmt.Errorf("sops could not decrypt %s (%w):\n%s", path, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return plain, nil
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
