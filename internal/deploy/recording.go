package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"davit.dev/davit/internal/release"
)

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

// begin takes the lock and, in the same write, records all that the run may create.
func (r Run) begin(ctx context.Context, a attempt) (held context.Context, err error) {
	if a.revision.User == "" {
		a.revision.User = r.Client.User(ctx)
	}
	if len(a.objects) > 0 && !a.Release.Holds(a.digest) {
		a.revision.Versions = statedVersions(a.objects)
		err = a.Release.Begin(ctx, a.revision, a.objects, a.digest, a.Plan.Inventory())
	} else {
		err = a.Release.Record(ctx, a.Plan.Inventory())
	}
	if err != nil {
		return nil, err
	}
	return a.Release.Lock(ctx, a.revision.User)
}

func (r Run) carryOut(ctx context.Context, a attempt) error {
	// The UIDs are stored before a wait, in which the run may be killed. With none, the unlocking stores them.
	record := func(ctx context.Context) error {
		if a.Release.Records(a.Plan.Inventory()) {
			return nil
		}
		if err := a.Release.Record(ctx, a.Plan.Inventory()); err != nil || r.Options.NoWait {
			return err
		}
		return a.Release.Renew(ctx)
	}
	confirmLock := func(ctx context.Context) error {
		if len(a.Plan.Removals()) == 0 {
			return nil
		}
		return a.Release.Confirm(ctx)
	}
	return inOrder(ctx, a.Plan.Apply, record, a.Plan.Wait, confirmLock, a.Plan.Prune)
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
			time.AfterFunc(release.ClosingLimit, cancel)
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
