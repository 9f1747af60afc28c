package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/report"
	"davit.dev/davit/internal/ui"
	"davit.dev/davit/internal/wait"
)

// manyRemovals is the most that a run may prune unasked, if that is half the release.
const manyRemovals = 5

// bundle gives a run its objects; see deploy.Run.
type bundle = func(context.Context, *release.Release) ([]*manifest.Object, int, error)

// deployment is one run of apply, rollback, delete or diff against a cluster.
type deployment struct {
	cmd      *cobra.Command
	flags    *deployFlags
	client   *cluster.Client
	bundle   bundle
	settings *config.File
	// warnings are about the bundle as a whole, and are shown with the plan's.
	warnings []diag.Finding
	skipped  []manifest.Skip
	// source is a path inside the git repository that the bundle came from.
	source   string
	deleting bool
}

func remark(cmd *cobra.Command, text string) { cmd.PrintErrln(diag.Printable(text)) }

func (d deployment) newRun() deploy.Run {
	options := d.flags.options
	options.Namespace = d.client.Namespace
	options.Note = func(text string) { remark(d.cmd, text) }
	if d.settings != nil {
		options.Wait.RuleFiles = slices.Concat(d.settings.Rules, options.Wait.RuleFiles)
	}
	return deploy.Run{Client: d.client, Options: options, Release: d.flags.release(d.client), Bundle: d.bundle, Commit: func() string { return gitCommit(d.source) }}
}

// carryOut runs the deployment to its last screen.
func (d deployment) carryOut() (deploy.Result, error) {
	view, err := ui.New(d.flags.output, d.cmd.OutOrStdout(), d.cmd.ErrOrStderr())
	if err != nil {
		return deploy.Result{}, err
	}
	began := time.Now()
	ctx, cancel := d.flags.withTimeout(d.cmd.Context())
	defer cancel()

	run := d.newRun()
	run.Options.Emit, run.Options.Note = view.Event, view.Note
	run.Options.Tracker = wait.NewTracker(ctx, d.client)
	defer run.Options.Tracker.Close()
	if !d.deleting && d.client.IsSandbox(ctx) {
		run.Options.Wait.Sandbox = true
	}
	run.Approve = func(plan *deploy.Plan, record *release.Release) error {
		d.showFindings(plan.Warnings)
		d.warnings = nil
		return d.confirm(plan, record)
	}

	result, err := run.Do(ctx)
	viewErr := view.Close()
	if result.Plan == nil {
		if ctx.Err() != nil && err != nil && strings.Contains(err.Error(), context.DeadlineExceeded.Error()) {
			err = bad(fmt.Errorf("timed out after %s, before anything was changed", d.flags.timeout))
		}
		return result, d.refusal(err)
	}
	end := ending{cmd: d.cmd, result: result, took: time.Since(began), options: run.Options, deleting: d.deleting, view: view}
	return result, errors.Join(end.show(ctx, err), viewErr)
}

func (d deployment) showFindings(findings []diag.Finding) {
	findings = diag.Sort(slices.Concat(findings, d.warnings))
	if d.settings != nil {
		findings = d.settings.Filter(findings)
	}
	_ = report.Text(d.cmd.ErrOrStderr(), findings) // there is nowhere else to say so
}

// refusal explains a run that ended before it wrote anything.
func (d deployment) refusal(err error) error {
	var refused *deploy.RefusedError
	if errors.As(err, &refused) {
		d.showFindings(refused.Findings)
		return bad(errors.New("the bundle has errors, so nothing was changed"))
	}
	if d.cmd.Context().Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	return err
}

// takenForLibrary names a skipped program whose objects would be pruned. A manifest with a field left unset looks just like a library.
func (d deployment) takenForLibrary(plan *deploy.Plan) string {
	if len(d.skipped) == 0 || len(plan.Removals()) == 0 {
		return ""
	}
	for _, entry := range plan.Inventory() {
		// By name alone, since the last run may have been from another directory.
		sameFile := func(skip manifest.Skip) bool { return filepath.Base(skip.Path) == filepath.Base(entry.File) }
		if entry.Dropped && manifest.IsProgram(entry.File) && slices.ContainsFunc(d.skipped, sameFile) {
			return entry.File
		}
	}
	return ""
}

func (d deployment) confirm(plan *deploy.Plan, record *release.Release) error {
	removals := plan.Removals()
	library := d.takenForLibrary(plan)
	if d.flags.yes || !d.deleting && library == "" && (len(removals) <= manyRemovals || len(removals) < plan.Spared()) {
		return nil
	}
	question := fmt.Sprintf("this deletes %d of the %d objects of release %s", len(removals), len(record.Inventory), record.ID)
	if len(removals) > 0 {
		question += ": " + deploy.Abridge(removals)
	}
	if library != "" {
		question += fmt.Sprintf(". %s used to give objects and is now skipped as a library; 'davit render' on it shows why", library)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("%s. Nothing was changed; pass --yes if that is what you mean", question)
	}
	d.cmd.PrintErr(diag.Printable(question), "\nGo on? [y/N] ")
	answers := make(chan string, 1)
	go func() { // a read cannot be cancelled, and ends with the process
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-d.cmd.Context().Done():
	}
	return errors.New("not confirmed, so nothing was changed")
}
