package observe

import (
	"context"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/timing"
)

// A watch that lasts this long was a working one, however it ends.
const soundWatchAge = 5 * time.Second

// reader follows one source over one connection.
type reader struct {
	*connection
	source *source.Source
	turn

	// The record's lock guards these. failing is true if the latest attempt failed, and succeeded if any has not.
	failing, succeeded bool
	// spared is true while it waits for its refresh only because the cluster seems not to need its source.
	spared bool
	// trigger is the value of the source's Trigger when the facts last changed, or nil.
	trigger *string

	// Only the attempt that is under way uses these. failures and briefWatches count those in a row.
	failures, briefWatches int
	// refreshAt is when a probe will no longer do in place of a whole read.
	refreshAt time.Time
	// next is the last reading's Next.
	next func(context.Context, *remote.Conn) source.Reading
}

// attempt reads the source, and follows it if it is watched. It returns how long to wait before the next.
func (rd *reader) attempt(ctx context.Context) time.Duration {
	read, sent := rd.reread, time.Now()
	if rd.source.Watch != nil {
		read = rd.watch
	}
	wait, failure := read(ctx)
	if failure == nil || ctx.Err() != nil {
		return wait
	}
	rd.failures++
	rd.update(func(r *Record, now time.Time) {
		rd.fail(r, rd, failure, sent, now)
		if wait, rd.spared = rd.Refresh, !r.needs(rd.source); !rd.spared {
			wait = r.untilRetry(timing.Backoff(rd.failures, maxBackoff), failure, now, rd.source)
		}
	})
	rd.Notify(false)
	return wait
}

// take lands a reading. If it may be another cluster's, take returns false when it is worth reading again.
func (rd *reader) take(ctx context.Context, reading source.Reading, news bool) bool {
	if reading.Apply == nil || rd.land(ctx, rd, reading.Apply, news) {
		return true
	}
	select {
	case <-rd.idConfirmed:
	case <-ctx.Done():
	}
	return false
}

// heard notes that the source is being followed, and that more will be heard of it within this time.
func (rd *reader) heard(ctx context.Context, next time.Duration) {
	var recovered bool
	rd.update(func(r *Record, now time.Time) {
		if ctx.Err() == nil {
			recovered, rd.failing, rd.succeeded = !r.good(rd.source, now), false, true
			r.follow(rd.source, next, now)
		}
	})
	if recovered {
		rd.Notify(false)
	}
}

// reread reads a source that is not watched, and returns how long to wait before the next time.
func (rd *reader) reread(ctx context.Context) (wait time.Duration, failure *remote.Failure) {
	var known source.Facts
	var needed bool
	rd.update(func(r *Record, _ time.Time) {
		known, needed = r.facts, r.needs(rd.source)
		rd.spared = !needed
	})
	// Each wait is a little less than it might be, so that a fleet's reads spread out.
	refresh := rd.Refresh - timing.Jitter(rd.Refresh/4)
	if !needed {
		return refresh, nil
	}
	var reading source.Reading
	sent := time.Now()
	probing := rd.source.Probe != nil && sent.Before(rd.refreshAt)
	switch {
	case probing:
		reading = rd.source.Probe(ctx, rd.conn, known)
	case rd.source.RereadWith != nil:
		reading = rd.source.RereadWith(ctx, rd.conn, known)
	case rd.next != nil:
		reading = rd.next(ctx, rd.conn)
	default:
		reading = rd.source.Reread(ctx, rd.conn)
	}
	rd.next = reading.Next
	if reading.Failure != nil || !rd.take(ctx, reading, false) {
		return 0, reading.Failure
	}
	if rd.failures = 0; reading.Lasts != nil {
		refresh = reading.Lasts(refresh)
	}
	if rd.source.Probe == nil {
		rd.heard(ctx, refresh+source.ReadTimeout)
		return refresh, nil
	}
	if !probing {
		rd.refreshAt = sent.Add(refresh)
	}
	rd.heard(ctx, probeInterval-time.Since(sent))
	return min(probeInterval-timing.Jitter(probeInterval/10)-time.Since(sent), time.Until(rd.refreshAt)), nil
}

// watch lists a source, and follows it for as long as its watch lasts. The end of a watch is routine, and
// no failure unless watches keep ending as soon as they open.
func (rd *reader) watch(ctx context.Context) (time.Duration, *remote.Failure) {
	reading, feed := rd.source.Watch(ctx, rd.conn)
	if reading.Failure != nil || !rd.take(ctx, reading, false) {
		return 0, reading.Failure
	}
	stream, failure := remote.Watch(ctx, rd.conn, feed.Request, feed.ResourceVersion)
	if failure != nil {
		return 0, failure
	}
	opened := time.Now()
	failure = rd.stream(ctx, stream, feed)
	if rd.briefWatches++; time.Since(opened) >= soundWatchAge {
		rd.briefWatches, rd.failures = 0, 0
	}
	if rd.briefWatches > 1 {
		return 0, failure
	}
	rd.update(func(r *Record, now time.Time) { r.unfollow(rd.source, now) })
	return 0, nil
}

// stream lands each event, and returns why the watch ended.
func (rd *reader) stream(ctx context.Context, stream *remote.Stream, feed *source.Feed) *remote.Failure {
	defer stream.Close()
	open, ended := context.WithCancel(ctx)
	defer ended()
	alive := func() { rd.heard(open, remote.MaxSilence) }
	if rd.briefWatches > 1 {
		// A source whose watches keep breaking is not followed just because another has opened.
		defer time.AfterFunc(soundWatchAge, alive).Stop()
	} else {
		alive()
	}
	opened := time.Now()
	stream.Heard = func() {
		if time.Since(opened) >= soundWatchAge {
			alive()
		}
	}
	for {
		reading, failure := feed.Next(stream)
		if failure != nil {
			return failure
		}
		if reading.Failure != nil || !rd.take(ctx, reading, true) {
			// The next list will meet the same trouble.
			return &remote.Failure{Reason: remote.WatchBroken}
		}
	}
}
