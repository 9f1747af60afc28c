package cli

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/release"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List releases",
		Example: "  davit list -n shop\n  davit list -A -o json",
		Args:    cobra.NoArgs,
	}
	flags := &deployFlags{target: addClusterFlags(cmd)}
	flags.addOutput(cmd, "text or json")
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the releases of every namespace")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		asJSON, err := flags.wantsJSON()
		if err != nil {
			return err
		}
		client, err := flags.connect(cmd)
		if err != nil {
			return err
		}
		namespace := client.Namespace
		if *everywhere {
			namespace = ""
		}
		releases, err := release.List(cmd.Context(), client, namespace)
		if err != nil {
			return err
		}
		releases = slices.DeleteFunc(releases, func(r release.Summary) bool {
			if r.Unreadable != nil {
				remark(cmd, fmt.Sprintf("release %s is left out: %v", r.ID, r.Unreadable))
			} else if r.Revision == nil {
				remark(cmd, fmt.Sprintf("release %s is deleted but for the objects that were kept; 'davit delete --delete-kept' removes them", r.ID))
			}
			return r.Revision == nil
		})
		if asJSON {
			return printJSON(cmd, map[string]any{"releases": append([]release.Summary{}, releases...)})
		}
		rows := [][]string{{"NAMESPACE", "NAME", "REVISION", "STATUS", "OBJECTS", "TIME", "USER"}}
		for _, r := range releases {
			rows = append(rows, []string{r.Namespace, r.Name, strconv.Itoa(r.Number), r.Status, strconv.Itoa(r.Objects), r.Time.Format(time.RFC3339), r.User})
		}
		return printTable(cmd, rows)
	}
	return cmd
}
