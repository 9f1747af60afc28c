package deploy

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// concurrency bounds the requests in flight.
const concurrency = 64

type step = func(context.Context) error

func inOrder(ctx context.Context, steps ...step) error {
	for _, do := range steps {
		if err := do(ctx); err != nil {
			return err
		}
	}
	return nil
}

// together makes one step of several that do not depend on each other, to spare round trips.
func together(steps ...step) step {
	return func(ctx context.Context) error { return each(ctx, steps, func(do step) error { return do(ctx) }) }
}

// each calls do concurrently. After an error it starts no more, and lets those under way finish.
func each[T any](ctx context.Context, all []T, do func(T) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for _, one := range all {
		group.Go(func() error {
			if stopped.Err() != nil {
				return context.Cause(stopped)
			}
			return do(one)
		})
	}
	return group.Wait()
}
