package cli

import (
	"context"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete --name RELEASE",
		Short: "Delete a release's objects and its history",
		Long: `Deletes what the release made, and waits until it has gone. Namespaces, CRDs,
claims, volumes, whatever owns one, and objects marked to be kept all stay,
unless --delete-kept is given, in this run or a later one.`,
		Example: `  davit delete --name shop
  davit delete --name shop --yes --delete-kept`,
		Args: cobra.NoArgs,
	}
	flags := addReleaseFlags(cmd, true)
	flags.addDeleting(cmd)
	flags.addRunning(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := flags.connect(cmd)
		if err != nil {
			return err
		}
		nothing := func(_ context.Context, record *release.Release) ([]*manifest.Object, int, error) {
			if !record.Stored() {
				return nil, 0, noRelease(record.ID)
			}
			return nil, 0, nil
		}
		_, err = deployment{cmd: cmd, flags: flags, client: client, recall: nothing, deleting: true}.carryOut()
		return err
	}
	return cmd
}
