package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/ui"
)

// shownFailures is how many failures the last screen spells out.
const shownFailures = 10

// ending is the last screen of a run that got as far as writing.
type ending struct {
	cmd      *cobra.Command
	result   deploy.Result
	noWait   bool
	took     time.Duration
	deleting bool
	view     ui.View
}

// show says what was done and what was not, and returns the command's error.
func (e ending) show(ctx context.Context, err error) error {
	outcome := e.result.Plan.Outcome()
	if err == nil {
		remark(e.cmd, e.success(outcome))
		return nil
	}
	stopped := ctx.Err() != nil
	failures := slices.DeleteFunc(slices.Clone(outcome.Failures), func(f deploy.Failure) bool { return f.Waiting && !stopped })
	for _, failure := range failures[:min(len(failures), shownFailures)] {
		remark(e.cmd, "\n"+describeFailure(failure, ui.Explains(e.view, failure.Object)))
	}
	if more := len(failures) - shownFailures; more > 0 {
		remark(e.cmd, fmt.Sprintf("\nand %d more", more))
	}
	remark(e.cmd, "")
	written := slices.Concat(outcome.Done[deploy.Create], outcome.Done[deploy.Change], outcome.Done[deploy.Replace])
	e.list("applied", written)
	e.list("deleted", outcome.Done[deploy.Prune])
	e.list("sent, with no answer yet", outcome.Unsure)
	e.list("not applied", outcome.Undone)

	switch {
	case e.cmd.Context().Err() != nil:
		return errors.New("interrupted")
	case stopped:
		return bad(fmt.Errorf("timed out after %s, with %s not done", e.took.Round(time.Second), count(len(failures)+len(outcome.Undone), "object")))
	case errors.Is(err, deploy.ErrFailed):
		return bad(fmt.Errorf("%s failed", count(len(failures), "object")))
	}
	return err
}

func (e ending) list(heading string, names []string) {
	if len(names) > 0 {
		remark(e.cmd, fmt.Sprintf("%s (%d): %s", heading, len(names), deploy.Abridge(names)))
	}
}

// describeFailure leaves out the causes if they are on the screen already.
func describeFailure(f deploy.Failure, explained bool) string {
	heading := f.Object + " failed"
	if f.Waiting {
		heading = f.Object + " is still waited for"
	}
	if explained {
		return explanation(heading, "", f.Position, f.Help)
	}
	return explanation(heading+": "+f.Reason, f.Details, f.Position, f.Help)
}

// explanation puts under a heading the causes, the source and a command to look further, where there are any.
func explanation(heading, details string, from diag.Position, help string) string {
	lines := []string{heading}
	for line := range strings.Lines(details) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	if from.File != "" {
		lines = append(lines, "from: "+from.String())
	}
	if help != "" {
		lines = append(lines, "see:  "+help)
	}
	return strings.Join(lines, "\n    ")
}

func (e ending) success(outcome deploy.Outcome) string {
	var counts []string
	for _, kind := range []struct {
		action deploy.Action
		word   string
	}{
		{deploy.Create, "created"}, {deploy.Change, "changed"}, {deploy.Replace, "replaced"}, {deploy.Unchanged, "unchanged"},
		{deploy.Skip, "not run again"}, {deploy.Prune, "deleted"}, {deploy.Keep, "kept"},
	} {
		if n := len(outcome.Done[kind.action]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, kind.word))
		}
	}
	if counts == nil {
		counts = []string{"no objects"}
	}
	state := "all ready"
	if e.deleting {
		state = "done"
	} else if e.noWait {
		state = "applied, and not waited for,"
	}
	text := fmt.Sprintf("%s; %s in %s", strings.Join(counts, ", "), state, e.took.Round(10*time.Millisecond))
	if record := e.result.Release; e.deleting {
		text = fmt.Sprintf("release %s deleted: %s", record.ID, text)
	} else if record != nil {
		text = fmt.Sprintf("release %s, revision %d: %s", record.ID, record.Current().Number, text)
	}
	if e.result.Sandbox && !e.deleting {
		text += "\nThis was a rehearsal on a simulated node: no container ran."
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
