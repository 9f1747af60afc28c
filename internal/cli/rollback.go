package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback --name RELEASE",
		Short: "Apply an earlier revision of a release",
		Long: `Applies an earlier revision from the release's record, as a new revision. It
needs no source files, and runs no Job and no hook.`,
		Example: `  davit rollback --name shop
  davit rollback --name shop --to 3 --dry-run`,
		Args: cobra.NoArgs,
	}
	flags := addReleaseFlags(cmd, true)
	flags.addChanging(cmd)
	flags.addDeleting(cmd)
	flags.addWaiting(cmd)
	flags.addRunning(cmd)
	to := cmd.Flags().Int("to", 0, "revision to go to (default: the last successful one before the current)")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and change nothing")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("to") && *to < 1 {
			return errors.New("--to takes a revision number, from 1; see 'davit history'")
		}
		settings, err := config.Find(".")
		if err != nil {
			return err
		}
		client, err := flags.connect(cmd)
		if err != nil {
			return err
		}
		d := deployment{cmd: cmd, flags: flags, client: client, settings: settings, recall: recallRevision(*to)}
		if *dryRun {
			_, err = d.preview()
		} else {
			_, err = d.carryOut()
		}
		return err
	}
	return cmd
}

// recallRevision reads a revision from the record; 0 means the last successful one.
func recallRevision(revision int) recall {
	return func(ctx context.Context, record *release.Release) ([]*manifest.Object, int, error) {
		number := revision
		if record.Current().Number == 0 {
			return nil, 0, noRelease(record.ID)
		}
		if number == 0 {
			if number = record.LastGood(); number == 0 {
				return nil, 0, fmt.Errorf("release %s has no successful revision before revision %d", record.ID, record.Current().Number)
			}
		}
		objects, err := record.Objects(ctx, number)
		return objects, number, err
	}
}

func noRelease(id release.ID) error {
	return fmt.Errorf("there is no release %q in namespace %q; see 'davit list -A'", id.Name, id.Namespace)
}
