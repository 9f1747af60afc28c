package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/report"
	"davit.dev/davit/internal/rules"
	"davit.dev/davit/internal/wait"
)

type statusFlags struct {
	*deployFlags
	offline, watch bool
	crds           []string
}

// objectStatus is one entry of `status -o json`.
type objectStatus struct {
	File      string          `json:"file"`
	Line      int             `json:"line"`
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	State     readiness.State `json:"state"`
	Assumed   bool            `json:"assumed"`
	Reason    string          `json:"reason"`
	Help      string          `json:"help,omitempty"`
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (--name RELEASE | --offline PATH...)",
		Short: "Say whether a release's objects, or saved objects, are ready, and why not",
		Long: `Status judges each object as ready, progressing, failed, suspended or unknown.
For a release it also looks into pods, events and logs for the cause.

The exit status is 0 if every object is ready or suspended, 1 if not, and 2 if
the objects could not be judged.`,
		Example: `  davit status --name shop -n shop
  davit status --name shop -n shop --watch
  kubectl get deployments,certificates -o yaml | davit status --offline -`,
	}
	f := &statusFlags{deployFlags: addReleaseFlags(cmd, false)}
	f.addOutput(cmd, "text or json")
	flags := cmd.Flags()
	flags.BoolVar(&f.offline, "offline", false, "judge the objects in files, with no cluster")
	flags.StringArrayVar(&f.crds, "crds", nil, "with --offline: file or directory of CustomResourceDefinitions (repeatable)")
	flags.StringArrayVar(&f.options.Wait.RuleFiles, "rules", nil, "file of readiness rules (repeatable)")
	flags.BoolVarP(&f.watch, "watch", "w", false, "keep watching until all is ready or something has failed")
	flags.DurationVar(&f.options.Wait.Grace, "grace", wait.DefaultGrace, "with --watch: how long a fault that rarely heals may last")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "give up after this long; 0 for never")
	cmd.MarkFlagsMutuallyExclusive("offline", "name")
	cmd.MarkFlagsMutuallyExclusive("offline", "watch")
	cmd.MarkFlagsMutuallyExclusive("crds", "name")
	cmd.RunE = f.run
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, paths []string) error {
	asJSON, err := f.wantsJSON()
	if err != nil {
		return err
	}
	var statuses []objectStatus
	switch {
	case f.offline:
		statuses, err = f.ofFiles(cmd, paths)
	case len(paths) > 0 || !cmd.Flags().Changed("name"):
		return errors.New("give either --name RELEASE, or --offline and the files to judge")
	default:
		statuses, err = f.ofRelease(cmd)
	}
	if statuses == nil {
		return err
	}
	if asJSON {
		err = errors.Join(err, printJSON(cmd, map[string]any{"objects": statuses}))
	} else {
		err = errors.Join(err, printStatuses(cmd, statuses))
	}
	if err == nil && slices.ContainsFunc(statuses, func(s objectStatus) bool { return !s.settled() }) {
		return bad(errReported)
	}
	return err
}

func (s objectStatus) settled() bool { return readiness.Status{State: s.State}.Settled() }

func (s objectStatus) String() string { return diag.ObjectName(s.Kind, s.Namespace, s.Name) }

// ofFiles judges the objects that can be read, even if others cannot.
func (f *statusFlags) ofFiles(cmd *cobra.Command, paths []string) ([]objectStatus, error) {
	input := &inputFlags{}
	options, err := input.options(cmd, paths)
	if err != nil {
		return nil, err
	}
	userRules, err := rules.Load(slices.Concat(input.settings.Rules, f.options.Wait.RuleFiles)...)
	if err != nil {
		return nil, err
	}
	loaded, err := manifest.Load(cmd.Context(), paths, options)
	if err != nil {
		return nil, err
	}
	objects := loaded.Objects()
	all := objects
	if crds := slices.Concat(input.settings.CRDs, f.crds); len(crds) > 0 {
		aside, err := loadAside(cmd, "--crds", crds, manifest.Options{Stdin: options.Stdin})
		if err != nil {
			return nil, err
		}
		all = slices.Concat(objects, aside.Objects())
	}
	if diag.HasErrors(loaded.Findings) {
		err = errors.Join(report.Text(cmd.ErrOrStderr(), loaded.Findings), bad(errReported))
	} else if len(objects) == 0 {
		return nil, bad(errors.New("no objects in " + strings.Join(paths, ", ")))
	}
	contents := make([]map[string]any, len(all))
	for i, object := range all {
		contents[i] = object.Content
	}
	judged := readiness.Knowledge{Rules: userRules, Redact: deploy.Redactor(objects)}.JudgeAll(contents)
	statuses := make([]objectStatus, len(objects))
	for i, o := range objects {
		statuses[i] = objectStatus{
			File: o.Position.File, Line: o.Position.Line, Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name(),
			State: judged[i].State, Assumed: judged[i].Assumed, Reason: judged[i].Reason,
		}
	}
	return statuses, err
}

// printStatuses prints a row for each object, then the causes that need more room.
func printStatuses(cmd *cobra.Command, statuses []objectStatus) error {
	rows := [][]string{{"OBJECT", "STATE", "REASON"}}
	var causes strings.Builder
	for _, s := range statuses {
		state := string(s.State)
		if s.Assumed {
			state += " (assumed)"
		}
		reason, details, _ := strings.Cut(s.Reason, "\n")
		rows = append(rows, []string{s.String(), state, reason})
		if !s.settled() && (details != "" || s.Help != "") {
			fmt.Fprintf(&causes, "\n%s\n", explanation(s.String()+": "+reason, details, diag.Position{File: s.File, Line: s.Line}, s.Help))
		}
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), diag.Printable(causes.String()))
	return err
}
