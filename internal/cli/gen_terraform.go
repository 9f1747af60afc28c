package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
)

type genTerraformFlags struct {
	input        *inputFlags
	out          string
	crds         []string
	allowUnknown bool
}

func newGenTerraformCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "terraform PATH... --out DIR",
		Short: "Turn manifests into HCL for davit's Terraform provider",
		Long: `Terraform writes a module with a data source for each object, the CRDs that
those need, and the output "yaml", which holds the same objects again. The files
are yours to edit: none that exists is ever replaced.`,
		Example: `  davit gen terraform manifests/ --out infra/
  davit gen terraform minicluster.yaml --crds crds/ --out infra/`,
	}
	f := &genTerraformFlags{input: addInputFlags(cmd)}
	cmd.Flags().StringVar(&f.out, "out", "", "directory to write the module to")
	cmd.Flags().StringArrayVar(&f.crds, "crds", nil, "file or directory of CustomResourceDefinitions (repeatable)")
	cmd.Flags().BoolVar(&f.allowUnknown, "allow-unknown-kinds", false, "write kinds that have no schema for the dynamic data source")
	cmd.RunE = f.run
	return cmd
}

func (f *genTerraformFlags) run(cmd *cobra.Command, paths []string) error {
	if f.out == "" {
		return errors.New("give the directory to write to with --out")
	}
	// Nothing is decrypted, since the values would end up in the HCL.
	options, err := f.input.options(cmd, paths)
	if err != nil {
		return err
	}
	input, err := manifest.Load(cmd.Context(), paths, options)
	if err != nil {
		return err
	}
	if err := oneRoot(input.Bundles); err != nil {
		return err
	}
	definitions, err := manifest.Load(cmd.Context(), slices.Concat(f.crds, f.input.settings.CRDs), manifest.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return err
	}
	objects := input.Objects()
	catalog, malformed, err := terraform.NewCatalog(cmd.Context(), slices.Concat(objects, definitions.Objects()))
	if err != nil {
		return err
	}
	findings := slices.Concat(input.Findings, definitions.Findings, malformed)
	var files []gen.File
	if !diag.HasErrors(findings) {
		var more []diag.Finding
		if files, more, err = terraform.Generate(cmd.Context(), objects, catalog, f.allowUnknown); err != nil {
			return err
		}
		findings = append(findings, more...)
	}
	if err := report.Text(cmd.ErrOrStderr(), f.input.settings.Filter(findings)); err != nil {
		return err
	}
	if note := skippedNote(input.Skipped); note != "" {
		cmd.PrintErrln(note)
	}
	switch {
	case diag.HasErrors(findings):
		return bad(errReported)
	case len(objects) == 0:
		return bad(errors.New("no objects in " + strings.Join(paths, ", ")))
	}
	return gen.Write(f.out, files, false)
}
