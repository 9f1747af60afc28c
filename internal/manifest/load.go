package manifest

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
)

// Options says how to read. The zero value reads plain files and local kustomizations.
type Options struct {
	// Kind makes a bare value the spec of an object of this davit kind.
	Kind string
	// Decrypt runs sops on encrypted files. Without it their objects are marked Encrypted.
	Decrypt bool
	// AllowRemote lets kustomizations fetch remote bases.
	AllowRemote bool
	// Repository reads as a check of a repository does: a named file stands for the
	// kustomizations that use it, and a kustomization's directory is searched for others.
	Repository bool
	// Changed says that a hook chose the paths, so that even a single one need not be a manifest.
	Changed bool
	// Stdin is read for the path "-". It is os.Stdin if nil.
	Stdin io.Reader
	// Settings, if set, leaves out what the .davit.yaml files exclude.
	Settings *config.Tree
	// Exclude, if set, leaves out more.
	Exclude func(path string) bool
}

func (o Options) alone(paths []string) bool { return len(paths) == 1 && !o.Changed }

// Bundle is a set of objects that would be applied together.
type Bundle struct {
	// Root is the directory of a kustomization, or "" for all the plain files.
	Root    string
	Objects []*Object
}

// Skip is a file or directory that was passed over.
type Skip struct{ Path, Reason string }

// Input is everything that was read, in the order of the paths and of the files' names.
type Input struct {
	Bundles  []*Bundle
	Findings []diag.Finding
	Skipped  []Skip
}

// Objects returns the objects of all bundles.
func (in *Input) Objects() []*Object {
	var objects []*Object
	for _, bundle := range in.Bundles {
		objects = append(objects, bundle.Objects...)
	}
	return objects
}

// Load reads files, directories and, for "-", standard input. What is wrong
// with their content is in Findings; an error means that the job could not be attempted.
func Load(ctx context.Context, paths []string, options Options) (*Input, error) {
	var mutex sync.Mutex
	var batches []Batch
	skipped, err := Stream(ctx, paths, options, func(batch Batch) error {
		mutex.Lock()
		defer mutex.Unlock()
		batches = append(batches, batch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(batches, func(a, b Batch) int { return cmp.Compare(a.Order, b.Order) })
	input, bundles := &Input{Skipped: skipped}, map[string]*Bundle{}
	for _, batch := range batches {
		input.Findings = append(input.Findings, batch.Findings...)
		if batch.Root == "" && len(batch.Objects) == 0 {
			continue
		}
		if bundles[batch.Root] == nil {
			bundles[batch.Root] = &Bundle{Root: batch.Root}
			input.Bundles = append(input.Bundles, bundles[batch.Root])
		}
		bundles[batch.Root].Objects = append(bundles[batch.Root].Objects, batch.Objects...)
	}
	input.Findings = diag.Sort(input.Findings)
	return input, nil
}
