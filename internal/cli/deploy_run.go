package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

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

// recall takes a bundle from a release's record; see deploy.Run.
type recall = func(context.Context, *release.Release) ([]*manifest.Object, int, error)

// deployment is one run of apply, rollback, delete or diff against a cluster.
type deployment struct {
	cmd      *cobra.Command
	flags    *deployFlags
	client   *cluster.Client
	objects  []*manifest.Object
	recall   recall
	settings *config.File
	skipped  []manifest.Skip
	// source is a path inside the git repository that the bundle came from.
	source   string
	deleting bool
}

func remark(cmd *cobra.Command, text string) { cmd.PrintErrln(diag.Printable(text)) }

func (d deployment) newRun() deploy.Run {
	options := d.flags.options
	options.Namespace, options.Lint = d.client.Namespace, d.recall == nil
	options.Note = func(text string) { remark(d.cmd, text) }
	if d.settings != nil {
		options.Wait.RuleFiles = slices.Concat(d.settings.Rules, options.Wait.RuleFiles)
	}
	return deploy.Run{
		Client: d.client, Options: options, Release: d.flags.release(d.client),
		Objects: d.objects, Recall: d.recall, Commit: func() string { return gitCommit(d.source) },
	}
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
	run.Approve = func(plan *deploy.Plan, record *release.Release) error {
		d.showFindings(plan.Warnings)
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
	end := ending{cmd: d.cmd, result: result, took: time.Since(began), noWait: run.Options.NoWait, deleting: d.deleting, view: view}
	return result, errors.Join(end.show(ctx, err), viewErr)
}

func (d deployment) showFindings(findings []diag.Finding) {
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
