package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/secret"
	"davit.dev/davit/internal/wait"
)

// releaseWatch is the objects of a release, and where each stands.
type releaseWatch struct {
	entries  []release.Entry
	statuses []objectStatus
	// targets are the entries that the cluster is asked about, at these places.
	targets []wait.Target
	places  []int
}

func (f *statusFlags) ofRelease(cmd *cobra.Command) ([]objectStatus, error) {
	settings, err := config.Find(".")
	if err != nil {
		return nil, err
	}
	client, err := f.connect(cmd)
	if err != nil {
		return nil, err
	}
	ctx, cancel := f.withTimeout(cmd.Context())
	defer cancel()
	var sandbox bool
	var asides sync.WaitGroup
	defer func() { cancel(); asides.Wait() }()
	asides.Go(func() { sandbox = client.IsSandbox(ctx) })
	record, err := release.Open(ctx, client, f.release(client))
	if err != nil {
		return nil, err
	}
	revision := record.Current()
	if revision.Number == 0 {
		return nil, noRelease(record.ID)
	}
	remark(cmd, fmt.Sprintf("revision %d, %s", revision.Number, revision.Status))
	asides.Wait()
	// The bundle is needed only for its secret values, so it is read while the objects are.
	redactor := sync.OnceValues(func() (func(string) string, error) {
		objects, err := record.Objects(ctx, revision.Number)
		if err != nil {
			return func(string) string { return secret.Hidden }, err
		}
		return deploy.Redactor(objects), nil
	})
	asides.Go(func() { _, _ = redactor() })
	options := f.options.Wait
	options.RuleFiles, options.Sandbox = slices.Concat(settings.Rules, options.RuleFiles), sandbox
	options.Redact = func(text string) string {
		redact, _ := redactor()
		return redact(text)
	}

	w, err := newReleaseWatch(ctx, client, record.Inventory)
	if err != nil {
		return nil, err
	}
	tracker := wait.NewTracker(ctx, client)
	defer tracker.Close()
	updates, err := tracker.Look(ctx, w.targets, options)
	if err == nil {
		_, err = redactor()
	}
	if err != nil {
		return nil, err
	}
	for _, update := range updates {
		w.record(update)
	}
	if !f.watch {
		return w.statuses, nil
	}
	err = w.watch(ctx, cmd, tracker, updates, options)
	switch {
	case errors.Is(err, wait.ErrFailed):
		err = nil // the table says which
	case errors.Is(err, context.DeadlineExceeded):
		err = bad(fmt.Errorf("timed out after %s", f.timeout))
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	return w.statuses, err
}

func newReleaseWatch(ctx context.Context, client *cluster.Client, inventory []release.Entry) (*releaseWatch, error) {
	client.Discover(ctx, release.Kinds(inventory))
	w := &releaseWatch{statuses: []objectStatus{}}
	for _, entry := range inventory {
		if entry.Hook || entry.Dropped {
			continue
		}
		status := objectStatus{File: entry.File, Line: int(entry.Line), Kind: entry.Kind, Namespace: entry.Namespace, Name: entry.Name}
		switch resource, err := client.AnyVersion(ctx, entry.GVK()); {
		case meta.IsNoMatchError(err):
			status.State, status.Reason = readiness.Failed, "the cluster does not serve its kind"
		case apierrors.IsServiceUnavailable(err):
			status.State, status.Reason = readiness.Unknown, entry.APIVersion+" is unavailable"
		case err != nil:
			return nil, err
		default:
			w.targets = append(w.targets, wait.Target{Resource: resource, Namespace: entry.Namespace, Name: entry.Name})
			w.places = append(w.places, len(w.entries))
		}
		w.entries, w.statuses = append(w.entries, entry), append(w.statuses, status)
	}
	return w, nil
}

func (w *releaseWatch) record(update wait.Update) *objectStatus {
	entry, status := w.entries[w.places[update.Index]], &w.statuses[w.places[update.Index]]
	status.State, status.Assumed, status.Help = update.State, update.Assumed, update.Help
	status.Reason = strings.TrimSpace(update.Reason + "\n" + update.Details)
	// The release remembers how a Job ended after its TTL has removed it.
	if update.Absent && entry.Outcome == release.Succeeded {
		status.State, status.Reason = readiness.Ready, "completed, then deleted"
	} else if update.Absent && entry.Outcome == release.Failed {
		status.Reason = "it failed, and was deleted"
	}
	if status.settled() || update.Absent && update.Details == "" {
		status.Help = ""
	}
	return status
}

// watch waits for the targets that a first look left open, and reports each change.
func (w *releaseWatch) watch(ctx context.Context, cmd *cobra.Command, tracker *wait.Tracker, first []wait.Update, options wait.Options) error {
	var targets []wait.Target
	var indexes []int
	for i, update := range first {
		if w.statuses[w.places[i]].settled() {
			continue
		}
		if update.Terminal {
			return wait.ErrFailed
		}
		targets, indexes = append(targets, w.targets[i]), append(indexes, i)
	}
	_, err := tracker.Wait(ctx, targets, options, func(update wait.Update) {
		update.Index = indexes[update.Index]
		before := w.statuses[w.places[update.Index]]
		if status := w.record(update); *status != before {
			remark(cmd, fmt.Sprintf("%s %s: %s", status.State, status, strings.ReplaceAll(status.Reason, "\n", "\n    ")))
		}
	})
	return err
}
