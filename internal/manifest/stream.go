package manifest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

// MaxFileBytes is the most that one file, or standard input, may hold.
const MaxFileBytes = 256 << 20

// StdinName stands for standard input in positions.
const StdinName = "<stdin>"

// A file larger than this is read in parts, side by side.
const partBytes = 64 << 10

// Batch is the objects of one file, of part of a large file, or of one whole kustomization.
type Batch struct {
	// Root names the bundle, as Bundle.Root does.
	Root string
	// Path is the file, or the kustomization's directory. It is "" for what the search itself found wrong.
	Path string
	// Order sorts batches into the order of the input.
	Order    int64
	Objects  []*Object
	Findings []diag.Finding
}

// Stream reads as Load does and keeps nothing. It calls visit on every core at
// once, in no set order, and stops at the first error. It returns what was passed over.
func Stream(ctx context.Context, paths []string, options Options, visit func(Batch) error) ([]Skip, error) {
	s := &stream{options: options, visit: visit, alone: options.alone(paths)}
	if options.Kind != "" {
		var err error
		if s.apiVersion, s.options.Kind, err = ownKind(options.Kind); err != nil {
			return nil, err
		}
	}
	found, err := search(paths, options)
	if err != nil {
		return nil, err
	}
	s.skipped, s.programs = found.skipped, newProgramSet(found.units)
	if found.findings != nil {
		if err := visit(Batch{Order: -1, Findings: found.findings}); err != nil {
			return nil, err
		}
	}
	err = inParallel(ctx, slices.All(found.units), func(ctx context.Context, i int, u unit) error {
		return s.read(ctx, int64(i)<<32, u)
	})
	slices.SortFunc(s.skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return s.skipped, err
}

type stream struct {
	options    Options
	apiVersion string
	alone      bool
	programs   *programSet
	visit      func(Batch) error

	mutex   sync.Mutex
	skipped []Skip
}

func (s *stream) skip(path, reason string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.skipped = append(s.skipped, Skip{path, reason})
}

func (s *stream) read(ctx context.Context, order int64, u unit) error {
	if u.build != nil {
		batch, err := u.build.build(ctx, s.options)
		if err != nil {
			return err
		}
		batch.Root, batch.Path, batch.Order = u.path, u.path, order
		return s.visit(batch)
	}
	file := File{Path: u.path, Named: u.named, Kind: s.options.Kind, APIVersion: s.apiVersion, programs: s.programs}
	file.alone = u.named && s.alone || u.path == "-"
	if IsProgram(u.path) {
		objects, findings, err := readProgram(ctx, file)
		if errors.Is(err, errNotManifest) {
			s.skip(u.path, notManifest)
			return nil
		} else if err != nil {
			return err
		}
		return s.visit(Batch{Path: u.path, Order: order, Objects: objects, Findings: findings})
	}
	var data []byte
	var err error
	if u.path == "-" {
		file.Path = StdinName
		data, err = readStdin(ctx, cmp.Or[io.Reader](s.options.Stdin, os.Stdin))
	} else {
		data, err = readFile(u.path)
	}
	if errors.Is(err, errTooLarge) {
		fault := fileError(file.Path, "limit", err.Error(), "split it, or exclude it in "+config.Name)
		return s.visit(Batch{Path: file.Path, Order: order, Findings: []diag.Finding{fault}})
	} else if err != nil {
		return err
	}
	return s.readText(ctx, order, newFileText(file, document.Text(data)))
}

func (s *stream) readText(ctx context.Context, order int64, text *fileText) error {
	var hasContent atomic.Bool
	deliver := func(batch Batch) error {
		if len(batch.Objects)+len(batch.Findings) == 0 {
			return nil
		}
		hasContent.Store(true)
		batch.Path = text.Path
		return s.visit(batch)
	}
	readPart := func(_ context.Context, i int, docs []document.Document) error {
		batch := Batch{Order: order + int64(i), Objects: make([]*Object, 0, len(docs))}
		for _, doc := range docs {
			text.read(doc, &batch)
		}
		return deliver(batch)
	}
	var err error
	if text.holdsCiphertext() {
		var batch Batch
		if batch, err = text.readEncrypted(ctx, s.options.Decrypt); err == nil {
			batch.Order = order
			err = deliver(batch)
		}
	} else if len(text.text) <= partBytes {
		err = readPart(ctx, 0, slices.Collect(document.Split(text.text)))
	} else {
		err = inParallel(ctx, text.parts, readPart)
	}
	if !hasContent.Load() {
		s.skip(text.Path, notManifest)
	} else if text.passedOver.Load() {
		s.skip(text.Path, "in part "+notManifest)
	}
	return err
}

// parts yields the file's documents in runs of about partBytes.
func (f *fileText) parts(yield func(int, []document.Document) bool) {
	var docs []document.Document
	index, size := 0, 0
	for doc := range f.documents {
		docs, size = append(docs, doc), size+len(doc.Text)
		if size >= partBytes {
			if !yield(index, docs) {
				return
			}
			docs, index, size = nil, index+1, 0
		}
	}
	yield(index, docs)
}

func fileError(path, rule, message, fix string) diag.Finding {
	return diag.Finding{Severity: diag.Error, Position: diag.Position{File: path}, Rule: rule, Message: message, Fix: fix}
}
