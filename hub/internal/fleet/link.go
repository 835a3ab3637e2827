package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/observe"
)

const (
	maxBackoff = 5 * time.Minute
	// A spoke that can be read but keeps dropping its connection stays current, so it may not be left for long.
	maxBackoffAfterRead = 15 * time.Second
	// A connection that lasts this long resets the back-off.
	soundSessionAge = 10 * time.Second
	// Objects that change together arrive on separate watches. This wait lets their news share one patch,
	// where the second would otherwise wait for the first and double the hub's work.
	gatherNews = 5 * time.Millisecond
	// maxMissed bounds the readings that a Link keeps for an owner that is busy.
	maxMissed = 8
)

// Snapshot is the latest that a Link knows. Its State is empty until the first attempt has an
// outcome, and it has no facts while the spoke is not connected.
type Snapshot struct {
	observe.Snapshot
	verdict
	// Unproven is true while there is no recent proof that every required source is followed.
	// Nothing may then be left current, whatever the rest of the snapshot says.
	Unproven bool
	// Session differs from one connection to the next.
	Session uint64
	// At is when the news arrived.
	At time.Time
	// Missed are readings that were replaced before the owner took them. One may hold a block.
	Missed []observe.Snapshot
}

// Link is the supervised connection to one spoke.
type Link struct {
	fleet    *Fleet
	name     string
	endpoint *observe.Endpoint
	notify   func(pace.Lane)
	cancel   context.CancelCauseFunc
	// These belong to the supervising goroutine. failures counts those in a row, and newsAt is when an
	// open connection last brought a change.
	lane     pace.Lane
	failures int
	newsAt   time.Time

	mu       sync.Mutex
	snapshot Snapshot
	// taken is true once the owner has taken the snapshot.
	taken   bool
	trouble trouble
	// expiry tells the owner when the last proof runs out, since nothing else would.
	expiry *time.Timer
}

// Endpoint is what the Link dials.
func (l *Link) Endpoint() *observe.Endpoint { return l.endpoint }

// Snapshot never waits for the spoke.
func (l *Link) Snapshot() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest()
}

// Take is Snapshot for the one caller that acts on it. It gives each missed reading once.
func (l *Link) Take() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	snapshot := l.latest()
	l.taken, l.snapshot.Missed = true, nil
	return snapshot
}

// missed returns what the owner misses if the snapshot is replaced now. It needs the lock.
func (l *Link) missed() []observe.Snapshot {
	earlier := l.snapshot.Missed
	if l.taken || l.snapshot.Session == 0 {
		return earlier
	}
	// The oldest stay, since a spoke in trouble may go on to give many readings that lack the same source.
	return slices.Concat(earlier[:min(len(earlier), maxMissed-1)], []observe.Snapshot{l.snapshot.Snapshot})
}

// latest needs the lock.
func (l *Link) latest() Snapshot {
	snapshot := l.snapshot
	// The clock is read here, and not by the timer, so that an agent that was frozen knows at once.
	snapshot.Unproven = !time.Now().Before(l.trouble.expires)
	return snapshot
}

// Settle tells the Link that the outcome of its resync has been taken. Until then every snapshot
// is judged as that outcome, so none can slip past the caller.
func (l *Link) Settle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble.forcedAt, l.snapshot.Forced = time.Time{}, false
}

// Close ends the Link without waiting for it. The cause is for the log. It does nothing to a nil Link.
func (l *Link) Close(cause string) {
	if l != nil {
		l.cancel(errors.New(cause))
	}
}

func (l *Link) log() logr.Logger { return l.fleet.log.WithValues("cluster", l.name) }

// supervise dials, follows the spoke until the connection fails, backs off, and starts again.
// cause says why it dials.
func (l *Link) supervise(ctx context.Context, cause string) {
	defer l.expiry.Stop()
	for ; l.fleet.dials.Wait(ctx, l.lane); cause = "the last connection or attempt failed" {
		l.moveExpiry(func() { l.trouble.onDial(time.Now()) })
		condition, readSince := l.runSession(ctx, cause)
		if ctx.Err() != nil {
			return
		}
		select {
		case <-time.After(l.noteEnd(&condition, readSince)):
		case <-ctx.Done():
		}
	}
}

// noteEnd publishes how a connection ended, and returns how long to wait before the next.
func (l *Link) noteEnd(condition *observe.Condition, readSince time.Time) time.Duration {
	// A missed reading only closes gates. This wait lets an owner that is not busy publish its facts too.
	time.Sleep(time.Until(l.newsAt.Add(2 * gatherNews)))
	limit, wasRead := maxBackoff, !readSince.IsZero()
	sound := wasRead && time.Since(readSince) >= soundSessionAge
	if wasRead {
		limit = maxBackoffAfterRead
	} else if condition.Reason != l.Snapshot().Reason {
		l.log().Info("Cannot connect", "reason", condition.Reason, "cause", condition.Message)
	}
	var retryNow bool
	l.publish(Snapshot{Snapshot: observe.Snapshot{Condition: *condition}}, func(now time.Time) (v verdict) {
		if sound {
			l.failures, l.trouble.interruptions = 0, 0
		}
		v, retryNow = l.trouble.onFailure(*condition, wasRead, now)
		return v
	})
	if retryNow {
		return quickRetry
	}
	l.lane = pace.Bulk
	if l.failures++; l.failures == 1 {
		l.lane = pace.Normal
	}
	return l.shorten(max(pace.Backoff(l.failures, limit), condition.RetryAfter))
}

// runSession returns how the connection ended, and when it was first read, if it ever was.
func (l *Link) runSession(ctx context.Context, cause string) (end observe.Condition, readSince time.Time) {
	l.fleet.dialsTotal.Inc()
	session, dialled := l.fleet.sessions.Add(1), l.lane
	end = l.fleet.options.Follow(ctx, l.endpoint, observe.FollowOptions{
		Refresh: l.fleet.options.Refresh,
		Backoff: func(failures int) time.Duration { return l.shorten(pace.Backoff(failures, maxBackoff)) },
		Publish: func(snapshot observe.Snapshot) {
			// News on an open connection may be a block, so it is looked at ahead of any wave of dials.
			if l.lane = pace.Blocking; readSince.IsZero() {
				readSince, l.lane = time.Now(), dialled
				l.fleet.connections.Inc()
				l.log().Info("Connected", "cause", cause)
			}
			l.publish(Snapshot{Snapshot: snapshot, Session: session}, func(now time.Time) verdict {
				return l.trouble.onReading(snapshot, now)
			})
			l.lane = pace.Normal
		},
		Proven: func(at time.Time) { l.moveExpiry(func() { l.trouble.onProof(at) }) },
	})
	if !readSince.IsZero() {
		l.fleet.connections.Dec()
		l.logDisconnect(ctx, end)
	}
	return end, readSince
}

func (l *Link) logDisconnect(ctx context.Context, end observe.Condition) {
	switch {
	case l.fleet.ctx.Err() != nil:
		l.log().V(1).Info("Disconnected", "cause", "the agent is stopping")
	case ctx.Err() != nil:
		l.log().Info("Disconnected", "cause", context.Cause(ctx).Error())
	default:
		l.log().Info("Disconnected", "reason", end.Reason, "cause", end.Message)
	}
}

func (l *Link) shorten(wait time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble.shorten(wait, time.Now())
}

// moveExpiry calls move under the lock, and sets the timer to match.
func (l *Link) moveExpiry(move func()) {
	l.mu.Lock()
	before, now := l.trouble.expires, time.Now()
	move()
	after := l.trouble.expires
	l.mu.Unlock()
	if !after.Equal(before) {
		l.expiry.Reset(after.Sub(now))
	}
	if !now.Before(before) && now.Before(after) {
		// A proof comes just ahead of the facts that were read with it, and must not vouch for older ones.
		time.AfterFunc(100*time.Millisecond, func() { l.notify(pace.Normal) })
	}
}

// publish stores a snapshot. judge is called under the lock.
func (l *Link) publish(snapshot Snapshot, judge func(now time.Time) verdict) {
	snapshot.At = time.Now()
	l.mu.Lock()
	snapshot.verdict, snapshot.Missed = judge(snapshot.At), l.missed()
	l.snapshot, l.taken = snapshot, false
	l.mu.Unlock()
	if l.lane == pace.Blocking {
		l.newsAt = snapshot.At
		time.AfterFunc(gatherNews, func() { l.notify(pace.Blocking) })
		return
	}
	// In the Bulk lane, the outcome of a first dial would wait until every other cluster had its Secret.
	l.notify(min(l.lane, pace.Detail))
}
