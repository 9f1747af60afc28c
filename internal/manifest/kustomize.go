package manifest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
)

// builder reads a kustomization's inputs first, so that their faults get
// positions and the limits hold, and then has kustomize build from what it read.
type builder struct {
	filesys.FileSystem
	options Options
	// quiet is set for builds after the first, whose notices would be repeats.
	quiet bool

	texts    map[string]string // by real path
	sources  *sources
	secrets  []string
	findings []diag.Finding
}

// ReadFile gives kustomize a file as UTF-8, and decrypted.
func (b *builder) ReadFile(path string) ([]byte, error) {
	if text, known := b.texts[path]; known {
		return []byte(text), nil
	}
	return b.FileSystem.ReadFile(path)
}

func (k *kustomization) build(ctx context.Context, options Options) (Batch, error) {
	b := &builder{FileSystem: filesys.MakeFsOnDisk(), options: options, texts: map[string]string{}, sources: &sources{root: k}}
	for _, layer := range k.reach() {
		if err := b.readLayer(ctx, layer); err != nil {
			return Batch{}, err
		}
	}
	if diag.HasErrors(b.findings) {
		return Batch{Findings: b.findings}, nil
	}
	built, err := b.run(k.real)
	if err != nil {
		return Batch{Findings: append(b.findings, b.buildFault(ctx, err))}, nil
	}
	if slices.ContainsFunc(b.sources.settings, (*kustomization).copiesValues) {
		b.sources.copied = secret.NewRedactor(b.secrets...)
	}
	batch := Batch{Findings: b.findings}
	for _, content := range built {
		object := b.sources.object(content)
		if options.Decrypt && ciphertextPaths(content) != nil {
			return Batch{}, fmt.Errorf("%s: %s holds SOPS ciphertext, which is never applied", k.file, object)
		}
		if faults := identityFaults(object); faults != nil {
			batch.Findings = append(batch.Findings, faults...)
		} else {
			batch.Objects = append(batch.Objects, object)
		}
	}
	return batch, nil
}

// Kustomize keeps its schema in package variables.
var kustomizeMutex sync.Mutex

func (b *builder) run(dir string) (built []map[string]any, err error) {
	kustomizeMutex.Lock()
	defer kustomizeMutex.Unlock()
	if b.quiet {
		defer silenceKustomize()()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize failed on this input: %v", cause)
		}
	}()
	if slices.ContainsFunc(b.sources.settings, (*kustomization).hasOwnSchema) {
		// Otherwise it would mix with the schema of the build before, and stay for the builds after.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as kubectl and kustomize's own command have it
	resources, err := krusty.MakeKustomizer(options).Run(b, dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		value, problems := document.Document{Text: string(data), JSON: true}.Value()
		if problems != nil {
			return nil, fmt.Errorf("%s: %s", resource.CurId(), problems[0].Message)
		}
		content, _ := value.(map[string]any)
		built = append(built, content)
	}
	return built, nil
}
