// Package cli is the command line: one file a command, each of which reads
// flags, calls a library and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/internal/diag"
)

// Main runs the command line and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process without waiting for any cleaning up.
	context.AfterFunc(ctx, stop)

	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "davit:", diag.Printable(err.Error()))
	}
	return exitStatus(err)
}

func newRootCommand() *cobra.Command {
	// Cobra would adopt the global flags that Kubernetes' packages declare for their own programs.
	pflag.CommandLine = pflag.NewFlagSet("", pflag.ContinueOnError)
	root := &cobra.Command{
		Use:   "davit",
		Short: "Typed Kubernetes deployments: know before you apply, and see why while you wait",
		Example: `  davit check manifests/
  davit apply --sandbox manifests/
  davit apply --name shop manifests/`,
		Version:       ownVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if filepath.Base(os.Args[0]) == "kubectl-davit" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl davit"}
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		newCheckCommand(), newRenderCommand(), newCRDsCommand(), newGenCommand(),
		newApplyCommand(), newDiffCommand(), newListCommand(), newStatusCommand(),
		newHistoryCommand(), newRollbackCommand(), newDeleteCommand(),
		newSandboxCommand(), newServeCommand(), newSSHCommand(), newVersionCommand(),
	)
	explainArguments(root)
	addCobraCommands(root)
	return root
}
