package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/internal/cluster"
)

// addClusterFlags gives a command kubectl's flags for choosing a cluster.
func addClusterFlags(cmd *cobra.Command) *cluster.Target {
	target := &cluster.Target{}
	flags := cmd.Flags()
	flags.StringVar(&target.Kubeconfig, "kubeconfig", "", "kubeconfig file to use, instead of $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&target.Context, "context", "", "kubeconfig context to use")
	flags.StringVarP(&target.Namespace, "namespace", "n", "", "namespace of the release, and of objects that name none")
	flags.StringVar(&target.As, "as", "", "user to impersonate")
	flags.StringArrayVar(&target.AsGroups, "as-group", nil, "group to impersonate (repeatable)")
	return target
}
