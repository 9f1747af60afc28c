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

func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print davit's version, and the Kubernetes that it is built from",
		Example: "  davit version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "davit %s\nKubernetes %s, able to act as %s\n%s %s/%s\n",
				ownVersion(), controlplane.LinkedVersion, strings.Join(controlplane.Versions(), ", "), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
