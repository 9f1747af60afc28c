package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/release"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history --name RELEASE",
		Short:   "List a release's revisions: who applied each, when, and from which commit",
		Example: "  davit history --name shop -n shop",
		Args:    cobra.NoArgs,
	}
	flags := addReleaseFlags(cmd, true)
	flags.addOutput(cmd, "text or json")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		asJSON, err := flags.wantsJSON()
		if err != nil {
			return err
		}
		client, err := flags.connect(cmd)
		if err != nil {
			return err
		}
		record, err := release.Open(cmd.Context(), client, flags.release(client))
		if err != nil {
			return err
		}
		revisions := record.History()
		if len(revisions) == 0 {
			return noRelease(record.ID)
		}
		if asJSON {
			return printJSON(cmd, map[string]any{"namespace": record.Namespace, "name": record.Name, "revisions": revisions})
		}
		rows := [][]string{{"REVISION", "STATUS", "OBJECTS", "TIME", "USER", "COMMIT", "NOTE"}}
		for _, r := range revisions {
			notes := r.Versions
			if r.RollbackTo != 0 {
				notes = append(notes, fmt.Sprintf("rollback to %d", r.RollbackTo))
			}
			rows = append(rows, []string{
				strconv.Itoa(r.Number), r.Status, strconv.Itoa(r.Objects), r.Time.Format(time.RFC3339),
				r.User, shortCommit(r.Commit), strings.Join(notes, ", "),
			})
		}
		return printTable(cmd, rows)
	}
	return cmd
}

func shortCommit(commit string) string {
	hash, dirty := strings.CutSuffix(commit, "-dirty")
	if hash = hash[:min(len(hash), 12)]; dirty {
		return hash + "-dirty"
	}
	return hash
}
