package observe

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Inspect reads a cluster once, with a trusted configuration, and returns the report that the hub
// agent would publish for it if it had no pin yet. A cluster that cannot be read is a report too.
func Inspect(ctx context.Context, config *rest.Config) (report.Report, error) {
	conn, err := remote.Trusted(config)
	if err != nil {
		return report.Report{}, err
	}
	readings := make([]source.Reading, len(source.All))
	var readers sync.WaitGroup
	for i, s := range source.All {
		if s.RereadWith == nil {
			readers.Go(func() { readings[i] = readOnce(ctx, conn, s) })
		}
	}
	readers.Wait()

	now := time.Now()
	r := NewRecord(report.Report{}, nil, 0, now)
	for i, s := range source.All {
		// Such a source comes after those whose facts it needs.
		if s.RereadWith != nil {
			readings[i] = s.RereadWith(ctx, conn, r.facts)
		}
		if readings[i].Failure != nil {
			r.state(s).problem = readings[i].Failure
			continue
		}
		r.land(s, readings[i].Apply, now)
		r.follow(s, 0, now)
	}
	r.Last.ClusterID = r.facts.Version.ClusterID
	result, _ := r.Report(Settings{Condition: r.Condition(nil, now), Resync: true}, now)
	return result, ctx.Err()
}

// readOnce waits out a spoke that asks it to come back soon, as a resync does.
func readOnce(ctx context.Context, conn *remote.Conn, s *source.Source) (reading source.Reading) {
	for giveUp := time.Now().Add(resyncPatience); ; {
		if s.Watch != nil {
			reading, _ = s.Watch(ctx, conn)
		} else {
			reading = s.Reread(ctx, conn)
		}
		if reading.Failure == nil || reading.Failure.RetryAfter == 0 || reading.Failure.RetryAfter > time.Until(giveUp) {
			return reading
		}
		select {
		case <-time.After(reading.Failure.RetryAfter):
		case <-ctx.Done():
		}
	}
}
