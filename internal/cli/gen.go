package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/gen/golang"
	"davit.dev/davit/internal/gen/jsonschema"
	"davit.dev/davit/internal/gen/nickel"
	"davit.dev/davit/internal/gen/pkl"
	"davit.dev/davit/internal/schema"
)

func newGenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gen",
		Short: "Generate typed bindings from CRDs, built-in kinds and xproto",
		Example: `  davit gen pkl crds/ --out gen
  davit gen nickel --builtin Deployment,Service --out gen
  davit gen go crds/ --out api --check`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	cmd.AddCommand(
		newGenPklCommand(), newGenNickelCommand(), newGenGoCommand(),
		newGenJSONSchemaCommand(), newGenCRDCommand(), newGenTerraformCommand(),
	)
	return cmd
}

func newGenPklCommand() *cobra.Command {
	var options pkl.Options
	cmd := &cobra.Command{
		Use:   "pkl [PATH...] --out DIR",
		Short: "Write a Pkl module for each kind, at DIR/GROUP/VERSION/KIND.pkl",
		Example: `  davit gen pkl crds/ --out gen
  davit gen pkl crds/ --out gen --pkl-k8s 1.0.1`,
		PreRunE: func(*cobra.Command, []string) error {
			if !regexp.MustCompile(`^(\d+\.\d+\.\d+(-[\w.]+)?)?$`).MatchString(options.K8sVersion) {
				return fmt.Errorf("--pkl-k8s %q is not a version such as 1.0.1", options.K8sVersion)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&options.K8sVersion, "pkl-k8s", "", "extend K8sResource and use the narrower types of this `VERSION` of pkl-k8s")
	return withSchemas(cmd, func(ctx context.Context, kinds []*schema.Kind) ([]gen.File, error) {
		return pkl.Generate(ctx, kinds, options)
	})
}

func newGenNickelCommand() *cobra.Command {
	var options nickel.Options
	cmd := &cobra.Command{
		Use:   "nickel [PATH...] --out DIR",
		Short: "Write Nickel contracts for each kind, at DIR/GROUP/VERSION/KIND.ncl",
		Example: `  davit gen nickel crds/ --out gen
  davit gen nickel --own MultiTierDeployment --defaults --out gen`,
	}
	cmd.Flags().BoolVar(&options.Defaults, "defaults", false, "fill in the schema's defaults, which an apply will then own")
	return withSchemas(cmd, func(ctx context.Context, kinds []*schema.Kind) ([]gen.File, error) {
		return nickel.Generate(ctx, kinds, options)
	})
}

func newGenGoCommand() *cobra.Command {
	var options golang.Options
	cmd := &cobra.Command{
		Use:   "go [PATH...] --out DIR",
		Short: "Write a Go package for each group and version, at DIR/GROUP/VERSION",
		Example: `  davit gen go crds/ --out api
  davit gen go crds/ --out bindings --module example.com/bindings`,
		PreRunE: func(*cobra.Command, []string) error {
			if options.Module == "" {
				return nil
			}
			return module.CheckImportPath(options.Module)
		},
	}
	cmd.Flags().StringVar(&options.Module, "module", "", "also write a go.mod with this module `PATH`, if there is none")
	cmd.Flags().BoolVar(&options.KubernetesTypes, "k8s-types", false, "use the narrower types of k8s.io/api where a CRD embeds them")
	return withSchemas(cmd, func(ctx context.Context, kinds []*schema.Kind) ([]gen.File, error) {
		return golang.Generate(ctx, kinds, options)
	})
}

func newGenJSONSchemaCommand() *cobra.Command {
	return withSchemas(&cobra.Command{
		Use:     "jsonschema [PATH...] --out DIR",
		Short:   "Write strict JSON Schema for each kind, at DIR/GROUP/kind_VERSION.json",
		Example: `  davit gen jsonschema crds/ --builtin all --out schemas`,
	}, jsonschema.Generate)
}

// withSchemas completes the command of a target that prints the schema model.
func withSchemas(cmd *cobra.Command, generate func(context.Context, []*schema.Kind) ([]gen.File, error)) *cobra.Command {
	cmd.Long = cmd.Short + ".\n\nEach PATH is a file or directory of CRDs or .xproto models, or - for standard input."
	sources, output := addSchemaFlags(cmd), addGenOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		kinds, err := sources.load(cmd, paths)
		if err != nil {
			return err
		}
		files, err := generate(cmd.Context(), kinds)
		if err != nil {
			return err
		}
		return output.write(files)
	}
	return cmd
}

// genOutput says where a target's files go.
type genOutput struct {
	dir   string
	check bool
}

func addGenOutputFlags(cmd *cobra.Command) *genOutput {
	o := &genOutput{}
	cmd.Flags().StringVar(&o.dir, "out", "", "directory to write to")
	cmd.Flags().BoolVar(&o.check, "check", false, "write nothing, and fail if the files in --out are stale")
	_ = cmd.MarkFlagRequired("out")
	return o
}

func (o *genOutput) write(files []gen.File) error {
	if o.dir == "" {
		return errors.New("--out needs a directory")
	}
	err := gen.Write(o.dir, files, o.check)
	if errors.As(err, new(*gen.StaleError)) {
		return bad(err)
	}
	return err
}
