package tfprovider

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema"
)

// workspace is what the provider reads from disk when it starts.
type workspace struct {
	settings *config.File
	catalog  *terraform.Catalog
	checker  *check.Checker
	// dataBlocks is read only for a diagnostic.
	dataBlocks func() dataBlocks
	// checkers has a Checker for each CRD in use, since two files may define different versions of one kind.
	checkers sync.Map
	// wireTypes has the cty.Type of each data source in use.
	wireTypes sync.Map
	// reviewed has the CRDs that have been checked themselves.
	reviewed sync.Map
}

func load(ctx context.Context, crdPaths []string) (*workspace, []*tfprotov6.Diagnostic) {
	settings, err := config.Find(".")
	if err != nil {
		return nil, failure("Cannot read "+config.Name, err)
	}
	paths := slices.DeleteFunc(slices.Concat(crdPaths, settings.CRDs), func(path string) bool { return path == "" })
	if _, err := os.Lstat(terraform.CRDDirectory); !errors.Is(err, fs.ErrNotExist) {
		paths = append(paths, terraform.CRDDirectory)
	}
	go schema.Builtin() // The catalog needs them, and reading the CRDs leaves a core idle.
	input, err := manifest.Load(ctx, paths, manifest.Options{Stdin: strings.NewReader("")})
	if err != nil {
		return nil, failure("Cannot read the CRDs", err)
	}
	crds := slices.DeleteFunc(input.Objects(), func(o *manifest.Object) bool { return !schema.IsCRD(o.Content) })
	catalog, findings, err := terraform.NewCatalog(ctx, crds)
	if err != nil {
		return nil, failure("Cannot read the CRDs", err)
	}
	var problems []*tfprotov6.Diagnostic
	for _, finding := range slices.Concat(input.Findings, findings) {
		if finding.Severity == diag.Error {
			problems = append(problems, diagnostic("Malformed CRD", finding))
		}
	}
	if problems != nil {
		return nil, problems
	}
	checker, err := check.New(check.Options{KubeVersion: settings.KubeVersion, CRDs: crds, RuleFiles: settings.Rules})
	if err != nil {
		return nil, failure("Cannot use "+settings.Path, err)
	}
	return &workspace{settings: settings, catalog: catalog, checker: checker, dataBlocks: sync.OnceValue(readDataBlocks)}, nil
}

// checkerFor returns the Checker for a kind, whose entry is nil if it has no data source.
func (w *workspace) checkerFor(entry *terraform.Entry) *check.Checker {
	if entry == nil || entry.CRD == nil {
		return w.checker
	}
	return cached(&w.checkers, entry.CRD, func() *check.Checker { return w.checker.With([]*manifest.Object{entry.CRD}) })
}

func cached[T any](cache *sync.Map, key any, build func() T) T {
	value, found := cache.Load(key)
	if !found {
		value, _ = cache.LoadOrStore(key, build())
	}
	return value.(T)
}
