package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// closingLimit bounds the writing of the record after a run has been stopped.
const closingLimit = 3 * time.Second

// Run is one deployment from the command line: a plan, carried out under a release's lock and recorded in it.
type Run struct {
	Client  *cluster.Client
	Options Options
	// Release has no name for a run that keeps no record.
	Release release.ID
	// Bundle gives the objects, once the release is known; none deletes the release.
	Bundle func(context.Context, *release.Release) (objects []*manifest.Object, rollbackTo int, err error)
	// Approve sees the plan before anything is written, and may stop it. The release is nil if there is none.
	Approve func(*Plan, *release.Release) error
	// Commit names the source, for the history.
	Commit func() string
}

// Result is what a run planned and recorded. Either may be nil.
type Result struct {
	Plan    *Plan
	Release *release.Release
}

// attempt is a plan with what went into it.
type attempt struct {
	Result
	objects    []*manifest.Object
	digest     string
	rollbackTo int
}

// Preview plans, and writes nothing.
func (r Run) Preview(ctx context.Context) (Result, error) {
	r.Options.Preview = true
	a, err := r.plan(ctx)
	return a.Result, err
}

func (r Run) plan(ctx context.Context) (a attempt, err error) {
	options := r.Options
	if r.Release.Name != "" && options.Preview {
		a.Release, err = release.Open(ctx, r.Client, r.Release)
	} else if r.Release.Name != "" {
		a.Release, err = release.OpenIdle(ctx, r.Client, r.Release, func(holder string) {
			options.Note(fmt.Sprintf("waiting for release %s, which is locked by %s", r.Release, holder))
		})
	}
	if err != nil {
		return a, err
	}
	if a.objects, a.rollbackTo, err = r.Bundle(ctx, a.Release); err != nil {
		return a, err
	}
	if a.Release != nil {
		a.digest = release.Digest(a.objects)
		options.Owner, options.Previous, options.Installed = r.Release.String(), a.Release.Inventory, a.Release.Installed()
		options.SameBundle, options.Rollback = a.Release.Holds(a.digest), a.rollbackTo != 0
		options.Settled = options.SameBundle && a.Release.Current().Successful()
	}
	a.Plan, err = NewPlan(ctx, r.Client, a.objects, options)
	return a, err
}

// Do plans and carries out the run. Planning takes no lock, so that a run with nothing to do writes nothing at all.
func (r Run) Do(ctx context.Context) (Result, error) {
	for {
		a, err := r.plan(ctx)
		if err == nil {
			err = r.Approve(a.Plan, a.Release)
		}
		if err != nil {
			return Result{Release: a.Release}, err
		}
		if a.Release == nil || r.leavesRecordAlone(a) {
			return a.Result, inOrder(ctx, a.Plan.Apply, a.Plan.Wait, a.Plan.Prune)
		}
		if err := a.Plan.CreateNamespace(ctx, r.Release.Namespace); err != nil {
			return a.Result, err
		}
		user := r.Client.User(ctx)
		held, err := a.Release.Lock(ctx, user)
		switch {
		case errors.Is(err, release.ErrContended):
			continue // another run got in first, so the plan is stale
		case apierrors.IsNotFound(err):
			return Result{}, fmt.Errorf("the release's namespace %q does not exist: create it, or add it to the bundle", r.Release.Namespace)
		case err != nil:
			return Result{}, err
		}
		return a.Result, r.conclude(held, a, r.carryOut(held, a, user))
	}
}

func (r Run) status() release.Status {
	if r.Options.NoWait {
		return release.Applied
	}
	return release.Succeeded
}

func (r Run) leavesRecordAlone(a attempt) bool {
	status := a.Release.Current().Status
	return a.Release.Holds(a.digest) && (status == release.Succeeded || status == r.status()) &&
		!a.Plan.Writes() && a.Release.Records(a.Plan.Inventory()) && !a.Release.Abandoned()
}

func (r Run) carryOut(ctx context.Context, a attempt, user string) error {
	record := func(ctx context.Context) error { return a.Release.Record(ctx, a.Plan.Inventory()) }
	begin := record
	if len(a.objects) > 0 && !a.Release.Holds(a.digest) {
		begin = func(ctx context.Context) error {
			revision := release.Revision{User: user, RollbackTo: a.rollbackTo, Commit: r.Commit(), Versions: statedVersions(a.objects)}
			return a.Release.Begin(ctx, revision, a.objects, a.digest, a.Plan.Inventory())
		}
	}
	confirmLock := func(ctx context.Context) error {
		if len(a.Plan.Removals()) == 0 {
			return nil
		}
		return a.Release.Confirm(ctx)
	}
	return inOrder(ctx, begin, a.Plan.Apply, record, a.Plan.Wait, confirmLock, a.Plan.Prune)
}

// conclude records how far the run got and unlocks, even after an interrupt or a timeout.
func (r Run) conclude(held context.Context, a attempt, outcome error) error {
	if cause := context.Cause(held); errors.Is(cause, release.ErrContended) {
		outcome = cause
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(held))
	defer cancel()
	stop := context.AfterFunc(held, func() {
		if !errors.Is(context.Cause(held), release.ErrUnlocked) {
			time.AfterFunc(closingLimit, cancel)
		}
	})
	defer stop()

	switch {
	case len(a.objects) == 0 && outcome == nil:
		a.Release.Forget()
	case !a.Release.Holds(a.digest): // a failed delete, or a revision that never began
	case outcome == nil:
		a.Release.Conclude(r.status())
	default:
		a.Release.Conclude(release.Failed)
	}
	var err error
	if !errors.Is(outcome, release.ErrContended) {
		err = a.Release.Record(ctx, a.Plan.Inventory())
	}
	if err = errors.Join(err, a.Release.Unlock(ctx)); outcome == nil {
		return err
	} else if err != nil && !errors.Is(outcome, release.ErrContended) {
		r.Options.Note(fmt.Sprintf("%v; the next run will pick up from here", err))
	}
	return outcome
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
