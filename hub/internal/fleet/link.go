package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/spoke"
)

const (
	maxBackoff = 5 * time.Minute
	// A spoke that can be read but keeps dropping its connection stays current, so it may not be left for long.
	maxBackoffAfterRead = 15 * time.Second
	// A connection that lasts this long resets the back-off.
	soundSessionAge = 10 * time.Second
)

// Snapshot is the latest that a Link knows. Its State is empty until the first attempt has an
// outcome, and it has no facts while the spoke is not connected.
type Snapshot struct {
	spoke.Snapshot
	// Tentative is true while trouble is too young to count.
	Tentative bool
	// Session differs from one connection to the next.
	Session uint64
	// Lane is how pressing this news is.
	Lane pace.Lane
	// At is when the news arrived.
	At time.Time
}

// Link is the supervised connection to one spoke.
type Link struct {
	fleet    *Fleet
	endpoint *spoke.Endpoint
	notify   func(pace.Lane)
	cancel   context.CancelFunc

	// These belong to the supervising goroutine.
	lane   pace.Lane
	forced bool
	// troubleSince is when a source began to fail transiently.
	troubleSince time.Time

	mu       sync.Mutex
	snapshot Snapshot
	// downSince is when the cluster as a whole began to fail.
	downSince time.Time
}

// Endpoint is what the Link dials.
func (l *Link) Endpoint() *spoke.Endpoint { return l.endpoint }

// Snapshot never waits for the spoke.
func (l *Link) Snapshot() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.snapshot
}

// Close ends the Link without waiting for it. It does nothing to a nil Link.
func (l *Link) Close() {
	if l != nil {
		l.cancel()
	}
}

func (l *Link) supervise(ctx context.Context) {
	for failures := 0; l.fleet.dials.Wait(ctx, l.lane); {
		condition, readSince := l.runSession(ctx)
		if ctx.Err() != nil {
			return
		}
		limit, wasRead := maxBackoff, !readSince.IsZero()
		if wasRead {
			limit = maxBackoffAfterRead
			if time.Since(readSince) >= soundSessionAge {
				failures = 0
			}
		}
		failures++
		downSince := l.reportFailure(condition, wasRead)

		l.lane = pace.Bulk
		if failures == 1 {
			l.lane = pace.Normal
		}
		select {
		case <-time.After(l.byDeadline(max(pace.Backoff(failures, limit), condition.RetryAfter), downSince)):
		case <-ctx.Done():
		}
	}
}

// runSession returns how the connection ended, and when it was first read, if it ever was.
func (l *Link) runSession(ctx context.Context) (end spoke.Condition, readSince time.Time) {
	l.fleet.dialsTotal.Inc()
	session := l.fleet.sessions.Add(1)
	end = l.fleet.follow(ctx, l.endpoint, spoke.FollowOptions{
		Refresh: l.fleet.options.Refresh,
		Backoff: func(failures int) time.Duration {
			return l.byDeadline(pace.Backoff(failures, maxBackoff), l.troubleSince)
		},
		Publish: func(snapshot spoke.Snapshot) {
			if readSince.IsZero() {
				readSince = time.Now()
				l.fleet.connections.Inc()
			}
			l.reportReading(snapshot, session)
			l.lane = pace.Normal
		},
	})
	if !readSince.IsZero() {
		l.fleet.connections.Dec()
	}
	return end, readSince
}

func (l *Link) reportReading(snapshot spoke.Snapshot, session uint64) {
	tentative := false
	switch {
	case snapshot.Incomplete:
		tentative = true
	case snapshot.Transient:
		l.troubleSince = l.startClock(l.troubleSince)
		tentative = l.inGrace(l.troubleSince)
	default:
		l.troubleSince = time.Time{}
	}
	l.forced = l.forced && snapshot.Incomplete
	l.publish(Snapshot{Snapshot: snapshot, Tentative: tentative, Session: session}, time.Time{})
}

func (l *Link) reportFailure(condition spoke.Condition, wasRead bool) (downSince time.Time) {
	l.mu.Lock()
	downSince = l.downSince
	l.mu.Unlock()
	// A refusal counts at once, unless it comes in an outage: an API server that is starting refuses too.
	if condition.Transient || l.forced {
		downSince = l.startClock(downSince)
	}
	// A dropped connection starts the clock, but only a failed attempt shows that the spoke is down.
	tentative := !l.forced && (l.inGrace(downSince) || wasRead && condition.Transient)
	l.forced = false
	l.publish(Snapshot{Snapshot: spoke.Snapshot{Condition: condition}, Tentative: tentative}, downSince)
	return downSince
}

// startClock returns when the trouble began. A forced read leaves no grace.
func (l *Link) startClock(since time.Time) time.Time {
	switch {
	case l.forced:
		return time.Now().Add(-l.fleet.options.UnreachableAfter)
	case since.IsZero():
		return time.Now()
	default:
		return since
	}
}

func (l *Link) inGrace(since time.Time) bool {
	return !since.IsZero() && time.Since(since) < l.fleet.options.UnreachableAfter
}

// byDeadline shortens a wait so that there is an attempt when the grace runs out. Trouble then
// counts on time, and only if it is still there.
func (l *Link) byDeadline(wait time.Duration, since time.Time) time.Duration {
	if l.inGrace(since) {
		return min(wait, l.fleet.options.UnreachableAfter-time.Since(since))
	}
	return wait
}

func (l *Link) publish(snapshot Snapshot, downSince time.Time) {
	snapshot.Lane, snapshot.At = l.lane, time.Now()
	l.mu.Lock()
	l.snapshot, l.downSince = snapshot, downSince
	l.mu.Unlock()
	l.notify(snapshot.Lane)
}
