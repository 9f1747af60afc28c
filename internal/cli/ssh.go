package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/shell"
)

func newSSHCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [DEPLOYMENT/]NAME [-- COMMAND...]",
		Short: "Open a shell in a VM of a MultiTierDeployment",
		Long: `Open a root shell in a VM, or run a command there, through the VM's Host and parents.

It needs the right to read the Host, its key Secret and the deployment's own key Secret.
As with ssh, the words of COMMAND are joined and read by the VM's shell. The exit status
is 1 if the command fails.`,
		Example: `  davit ssh app
  davit ssh shop/app -- df -h /srv`,
		Args: cobra.MinimumNArgs(1),
	}
	target := addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := cluster.Connect(cmd.Context(), *target)
		if err != nil {
			return err
		}
		// A local Host is reached as this user, who needs no more than a route to the VM.
		pool := &hosts.Pool{Cluster: client, AllowLocal: true}
		defer pool.Close()
		vm, err := pool.Enter(cmd.Context(), client.Namespace, args[0])
		if err != nil {
			return err
		}
		err = vm.Attach(cmd.Context(), strings.Join(args[1:], " "), os.Stdin, cmd.OutOrStdout(), cmd.ErrOrStderr())
		if errors.As(err, new(*shell.ExitError)) {
			return bad(err)
		}
		return err
	}
	return cmd
}
