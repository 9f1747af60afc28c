package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

func newApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply PATH...",
		Short: "Check, apply and wait, and say why if something is stuck",
		Long: `Checks every object, applies them in dependency order, and waits until all are
ready or one has failed. A bundle with an error changes nothing.

With --name the objects are recorded as a release: those that leave the bundle
are pruned once the rest is ready, and earlier revisions can be rolled back to.`,
		Example: `  davit apply --sandbox manifests/
  davit apply --name shop -n shop manifests/
  helm template shop ./chart | davit apply --name shop --adopt -`,
		Args: cobra.MinimumNArgs(1),
	}
	input, flags := addInputFlags(cmd), addReleaseFlags(cmd, false)
	flags.addChanging(cmd)
	flags.addDeleting(cmd)
	flags.addWaiting(cmd)
	flags.addRunning(cmd)
	sandbox := cmd.Flags().Bool("sandbox", false, "rehearse on a throwaway built-in control plane, and touch no cluster")
	version := cmd.Flags().String("kube-version", "", "Kubernetes release that the sandbox behaves as (default: the newest)")
	crds := cmd.Flags().StringArray("crds", nil, "file or directory of CRDs to install in the sandbox first (repeatable)")
	rollBack := cmd.Flags().Bool("rollback-on-failure", false, "if the run fails or times out, go back to the last successful revision")
	for _, other := range []string{"kubeconfig", "context"} {
		cmd.MarkFlagsMutuallyExclusive("sandbox", other)
	}

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		switch {
		case *rollBack && flags.name == "":
			return errors.New("--rollback-on-failure needs --name")
		case (*version != "" || *crds != nil) && !*sandbox:
			return errors.New("--kube-version and --crds are for --sandbox; a cluster has its own")
		case *sandbox:
			return rehearse(cmd, input, flags, paths, *version, *crds)
		}
		d, err := deploymentOf(cmd, input, flags, paths)
		if err == nil {
			err = input.allowContext(d.client.Context)
		}
		if err != nil {
			return err
		}
		result, err := d.carryOut()
		if err != nil && *rollBack && result.Plan != nil && cmd.Context().Err() == nil && !errors.Is(err, release.ErrContended) {
			return d.rollBackAfter(result, err)
		}
		return err
	}
	return cmd
}

// deploymentOf connects to the cluster and reads paths.
func deploymentOf(cmd *cobra.Command, input *inputFlags, flags *deployFlags, paths []string) (deployment, error) {
	client, err := flags.connect(cmd)
	if err != nil {
		return deployment{}, err
	}
	objects, err := input.loadOne(cmd, paths)
	if err != nil {
		return deployment{}, err
	}
	return newDeployment(cmd, input, flags, client, objects, paths[0]), nil
}

func newDeployment(cmd *cobra.Command, input *inputFlags, flags *deployFlags, client *cluster.Client, objects []*manifest.Object, source string) deployment {
	return deployment{cmd: cmd, flags: flags, client: client, objects: objects, settings: input.settings, source: source, skipped: input.skipped}
}

// rollBackAfter returns the failure that it follows, whatever becomes of the rollback.
func (d deployment) rollBackAfter(failed deploy.Result, failure error) error {
	record := failed.Release
	switch {
	case record.Current().Successful():
		remark(d.cmd, fmt.Sprintf("not rolled back: revision %d is itself the last successful one", record.Current().Number))
		return failure
	case record.LastGood() == 0:
		remark(d.cmd, "not rolled back: the release has no successful revision")
		return failure
	}
	remark(d.cmd, fmt.Sprintf("rolling back to revision %d", record.LastGood()))
	// What it deletes is only what the failed revision added.
	d.objects, d.recall, d.source, d.flags.yes = nil, recallRevision(record.LastGood()), "", true
	if _, err := d.carryOut(); err != nil {
		return fmt.Errorf("%w, and so did the rollback: %w", failure, err)
	}
	return fmt.Errorf("%w; rolled back to revision %d", failure, record.LastGood())
}
