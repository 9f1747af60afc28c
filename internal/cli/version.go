package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/controlplane"
)

// version is set by the linker in a release archive.
var version string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print davit's version, and the Kubernetes that it is built from",
		Example: "  davit version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			own := version
			if info, ok := debug.ReadBuildInfo(); ok && own == "" {
				own = info.Main.Version
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "davit %s\nKubernetes %s, able to act as %s\n%s %s/%s\n",
				own, controlplane.LinkedVersion, strings.Join(controlplane.Versions(), ", "), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
