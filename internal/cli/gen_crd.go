package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/report"
	"davit.dev/davit/internal/schema/xproto"
)

func newGenCRDCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crd PATH... --out DIR",
		Short: "Write a CRD for each xproto model, at DIR/PLURAL.GROUP.yaml",
		Long: `Write a CRD for each xproto model, at DIR/PLURAL.GROUP.yaml.

Each PATH is an xproto file, a directory that is searched for *.xproto, or - for
standard input. A model may inherit from one in any of them.`,
		Example: `  davit gen crd core.xproto volt.xproto --out crds
  davit gen crd models/ --out crds --check`,
		Args: cobra.MinimumNArgs(1),
	}
	output := addGenOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		models, err := readModels(cmd.InOrStdin(), paths, func(string) bool { return true })
		if err != nil {
			return err
		}
		crds, findings := xproto.Read(models)
		if err := report.Text(cmd.ErrOrStderr(), findings); err != nil {
			return err
		}
		if diag.HasErrors(findings) {
			return bad(errReported)
		} else if len(crds) == 0 {
			return bad(errors.New("no xproto model that is not abstract in " + strings.Join(paths, ", ")))
		}
		files, err := gen.CRDFiles(cmd.Context(), crds)
		if err != nil {
			return err
		}
		return output.write(files)
	}
	return cmd
}
