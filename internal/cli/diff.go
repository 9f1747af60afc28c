package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/deploy"
)

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff PATH...",
		Short: "Show what apply would change",
		Long: `Shows, field by field, what apply would create, change, replace and prune. Each
write is tried as a dry run on the server, so admission's refusals show too.

Exit status: 0 no differences, 1 differences, 2 bad input or any other error.`,
		Example: `  davit diff --name shop manifests/
  davit diff -o json manifests/`,
		Args: cobra.MinimumNArgs(1),
	}
	input, flags := addInputFlags(cmd), addReleaseFlags(cmd, false)
	flags.addChanging(cmd)
	flags.addDeleting(cmd)
	flags.addOutput(cmd, "text or json")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		d, err := deploymentOf(cmd, input, flags, paths)
		differs := false
		if err == nil {
			differs, err = d.preview()
		}
		if verdict := new(badError); errors.As(err, verdict) {
			return verdict.error // status 1 is taken
		} else if differs {
			return bad(errReported)
		}
		return err
	}
	return cmd
}

// preview prints what the deployment would do, and reports whether that is anything.
func (d deployment) preview() (differs bool, err error) {
	asJSON, err := d.flags.wantsJSON()
	if err != nil {
		return false, err
	}
	ctx, cancel := d.flags.withTimeout(d.cmd.Context())
	defer cancel()
	result, err := d.newRun().Preview(ctx)
	if err != nil {
		return false, d.refusal(err)
	}
	d.showFindings(result.Plan.Warnings)
	changes := result.Plan.Changes()
	if asJSON {
		err = printJSON(d.cmd, map[string]any{"changes": changes})
	} else {
		err = printChanges(d.cmd.OutOrStdout(), changes)
	}
	if differs = slices.ContainsFunc(changes, func(c deploy.ObjectChange) bool { return c.Action != deploy.Keep }); !differs {
		remark(d.cmd, "no differences")
	}
	return differs && err == nil, err
}
