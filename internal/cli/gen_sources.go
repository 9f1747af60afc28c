package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/schema/xproto"
)

// schemaFlags names the kinds that gen prints besides those in its paths.
type schemaFlags struct{ builtin, own []string }

func addSchemaFlags(cmd *cobra.Command) *schemaFlags {
	f := &schemaFlags{}
	const forms = " `KINDS`: all, or each a kind, a group, GROUP/VERSION or GROUP/VERSION/KIND"
	cmd.Flags().StringSliceVar(&f.builtin, "builtin", nil, "also these built-in"+forms)
	cmd.Flags().StringSliceVar(&f.own, "own", nil, "also these of davit's own"+forms)
	return f
}

// load reads every kind asked for, and prints what is wrong with the paths.
func (f *schemaFlags) load(cmd *cobra.Command, paths []string) ([]*schema.Kind, error) {
	if len(paths)+len(f.builtin)+len(f.own) == 0 {
		return nil, fmt.Errorf("give a path to CRDs, or --builtin or --own; see '%s --help'", cmd.CommandPath())
	}
	kinds, err := f.selected()
	if err != nil {
		return nil, err
	}
	read, findings, err := readSchemas(cmd, paths)
	if err != nil {
		return nil, err
	}
	kinds, conflicts := gen.Distinct(append(kinds, read...))
	findings = diag.Sort(append(findings, conflicts...))
	if err := report.Text(cmd.ErrOrStderr(), findings); err != nil {
		return nil, err
	}
	if diag.HasErrors(findings) {
		return nil, bad(errReported)
	}
	if len(paths) > 0 && len(read) == 0 {
		return nil, bad(errors.New("no CustomResourceDefinition with a served version, and no xproto model, in " + strings.Join(paths, ", ")))
	}
	return kinds, nil
}

func (f *schemaFlags) selected() (kinds []*schema.Kind, err error) {
	if len(f.builtin) > 0 {
		if kinds, err = gen.Select(schema.Builtin(), f.builtin); err != nil {
			return nil, fmt.Errorf("--builtin: %w", err)
		}
	}
	if len(f.own) > 0 {
		own, err := schema.Own()
		if err != nil {
			return nil, err
		}
		if own, err = gen.Select(own, f.own); err != nil {
			return nil, fmt.Errorf("--own: %w", err)
		}
		kinds = append(kinds, own...)
	}
	return kinds, nil
}

func readSchemas(cmd *cobra.Command, paths []string) (kinds []*schema.Kind, findings []diag.Finding, err error) {
	var mutex sync.Mutex
	add := func(read []*schema.Kind, problems []diag.Finding) {
		mutex.Lock()
		defer mutex.Unlock()
		kinds, findings = append(kinds, read...), append(findings, problems...)
	}
	models, err := readModels(cmd.InOrStdin(), paths, isModel)
	if err != nil {
		return nil, nil, err
	}
	if len(models) > 0 {
		crds, problems := xproto.Read(models)
		add(nil, problems)
		for _, crd := range crds {
			add(schema.ReadCRD(manifest.New(crd.Content, crd.Position)))
		}
	}
	options := manifest.Options{Stdin: cmd.InOrStdin(), Exclude: func(path string) bool {
		// Programs found beside the CRDs may need the very modules that are about to be generated.
		return manifest.IsProgram(path) && !slices.Contains(paths, path)
	}}
	_, err = manifest.Stream(cmd.Context(), slices.DeleteFunc(slices.Clone(paths), isModel), options, func(batch manifest.Batch) error {
		add(nil, batch.Findings)
		for _, object := range batch.Objects {
			if schema.IsCRD(object.Content) {
				add(schema.ReadCRD(object))
			}
		}
		return nil
	})
	slices.SortStableFunc(kinds, func(a, b *schema.Kind) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	return kinds, findings, err
}
