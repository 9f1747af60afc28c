package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/manifest"
)

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Print the objects that davit reads",
		Long: `Print the objects that apply would send: kustomizations built, Pkl and Nickel
evaluated, anchors expanded, lists opened and SOPS files decrypted.

The output is made to be piped, so it holds Secrets in the clear.`,
		Example: `  davit render overlays/prod | kubectl diff -f -
  davit render -o json manifests/ | jq -r .metadata.name`,
	}
	input := addInputFlags(cmd)
	format := cmd.Flags().StringP("output", "o", "yaml", "yaml, or json for one object a line")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		write := manifest.WriteYAML
		if *format == "json" {
			write = manifest.WriteJSON
		} else if *format != "yaml" {
			return fmt.Errorf("unknown output format %q; use yaml or json", *format)
		}
		objects, err := input.loadOne(cmd, paths)
		if err != nil {
			return err
		}
		return write(cmd.OutOrStdout(), objects)
	}
	return cmd
}
