package manifest

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// inParallel runs work on long-lived goroutines, whose stacks need to grow only once.
func inParallel[T any](ctx context.Context, jobs iter.Seq2[int, T], work func(context.Context, int, T) error) error {
	type job struct {
		index int
		value T
	}
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan job, 64)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for j := range queue {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := work(ctx, j.index, j.value); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(queue)
		for index, value := range jobs {
			select {
			case queue <- job{index, value}:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}
