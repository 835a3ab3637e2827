package inventory

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

const (
	// Enough to keep the pace over a slow link.
	concurrentWrites = 8
	// So many failures in a row are about the user or the hub, and not about one object.
	maxFailuresInARow = 10
)

// Paced calls write for each item, concurrently and at most qps times a second, since each write
// to a ClusterDeployment wakes Hive's controllers. One failure does not stop it, but a run of them does.
func Paced[T any](ctx context.Context, items []T, qps float64, write func(T) error) error {
	limiter := rate.NewLimiter(rate.Limit(qps), 1)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentWrites)
	var failures atomic.Int32
	for _, item := range items {
		if limiter.Wait(groupCtx) != nil {
			break
		}
		group.Go(func() error {
			if err := write(item); err == nil {
				failures.Store(0)
			} else if failures.Add(1) >= maxFailuresInARow {
				return fmt.Errorf("stopped after %d failures in a row: %w", maxFailuresInARow, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
