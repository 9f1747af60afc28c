package deploy

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// Run is one deployment from the command line: a plan, carried out under a release's lock and recorded in it.
type Run struct {
	Client  *cluster.Client
	Options Options
	// Release has no name for a run that keeps no record.
	Release release.ID
	// Objects are the bundle. With none, the release is deleted.
	Objects []*manifest.Object
	// Recall, if set, takes the bundle from the release's record instead.
	Recall func(context.Context, *release.Release) (objects []*manifest.Object, rollbackTo int, err error)
	// Approve sees the plan before anything is written, and may stop it. The release is nil if there is none.
	Approve func(*Plan, *release.Release) error
	// Commit names the source, for the history.
	Commit func() string
}

// Result is what a run planned and recorded. Plan and Release may be nil.
type Result struct {
	Plan    *Plan
	Release *release.Release
	// Sandbox reports that the cluster is a rehearsal, in which no container runs.
	Sandbox bool
}

// attempt is a plan with what went into it.
type attempt struct {
	Result
	objects []*manifest.Object
	digest  string
	// revision is what the history will say, if the bundle is a new one.
	revision release.Revision
}

// Preview plans, and writes nothing.
func (r Run) Preview(ctx context.Context) (Result, error) {
	r.Options.Preview = true
	a, err := r.plan(ctx)
	return a.Result, err
}

// survey reads, in one round trip, all that can be known ahead of the plan.
func (r Run) survey(ctx context.Context) (found Result, err error) {
	open := func(ctx context.Context) (err error) {
		switch {
		case r.Release.Name == "":
		case r.Options.Preview:
			found.Release, err = release.Open(ctx, r.Client, r.Release)
		default:
			found.Release, err = release.OpenIdle(ctx, r.Client, r.Release, func(holder string) {
				r.Options.Note(fmt.Sprintf("waiting for release %s, which is locked by %s", r.Release, holder))
			})
		}
		return err
	}
	discover := func(ctx context.Context) error {
		r.Client.Discover(ctx, kindsOf(r.Objects))
		return nil
	}
	spotSandbox := func(ctx context.Context) error {
		found.Sandbox = !r.Options.Preview && r.Client.IsSandbox(ctx)
		return nil
	}
	err = together(open, discover, spotSandbox)(ctx)
	return found, err
}

func (r Run) plan(ctx context.Context) (a attempt, err error) {
	a.objects = r.Objects
	if a.Result, err = r.survey(ctx); err == nil && r.Recall != nil {
		a.objects, a.revision.RollbackTo, err = r.Recall(ctx, a.Release)
	}
	if err != nil {
		return a, err
	}
	options := r.Options
	options.Wait.Sandbox = a.Sandbox
	if a.Release != nil {
		a.digest = release.Digest(a.objects)
		options.Owner, options.Previous, options.Installed = r.Release.String(), a.Release.Inventory, a.Release.Installed()
		options.SameBundle, options.Rollback = a.Release.Holds(a.digest), a.revision.RollbackTo != 0
		options.Settled = options.SameBundle && a.Release.Current().Successful()
	}
	steps := []step{func(ctx context.Context) (err error) {
		a.Plan, err = NewPlan(ctx, r.Client, a.objects, options)
		return err
	}}
	if a.Release != nil && !options.SameBundle && !options.Preview {
		steps = append(steps,
			func(ctx context.Context) error { a.revision.User = r.Client.User(ctx); return nil },
			func(context.Context) error { a.revision.Commit = r.Commit(); return nil })
	}
	err = together(steps...)(ctx)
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
		held, err := r.begin(ctx, a)
		switch {
		case errors.Is(err, release.ErrContended):
			continue // another run got in first, so the plan is stale
		case apierrors.IsNotFound(err):
			return Result{}, fmt.Errorf("the release's namespace %q does not exist: create it, or add it to the bundle", r.Release.Namespace)
		case err != nil:
			return Result{}, err
		}
		return a.Result, r.conclude(held, a, r.carryOut(held, a))
	}
}
