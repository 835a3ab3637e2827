package observe

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/timing"
)

const (
	maxBackoff = 5 * time.Minute
	// A spoke that can be read but keeps dropping its connection stays current, so it may not be left for long.
	maxBackoffAfterRead = 15 * time.Second
	// A connection that is read and lasts this long resets the back-off.
	soundConnectionAge = 10 * time.Second
)

// LinkOptions are all required, but Resync.
type LinkOptions struct {
	// AwaitTurn returns when a dial may start, after so many failures in a row, or with false if ctx ends first.
	AwaitTurn func(ctx context.Context, failures int) bool
	Dial      func(context.Context) (*remote.Conn, *remote.Failure)
	// Connected is called with true at a connection's first reading, and with false at its end.
	Connected func(bool)
	// Notify is called when the record has changed, with true for news from an open watch. It must not block.
	Notify func(news bool)
	// AcceptsID says whether the cluster may show this id in place of the one on record.
	AcceptsID func(id string) bool
	// Refresh is the longest time between reads of the sources that are not watched.
	Refresh time.Duration
	// Resync gives failures no grace, until the record's EndResync.
	Resync bool
}

// Link keeps a connection to one spoke, and writes what it reads into a record.
type Link struct {
	LinkOptions
	record *Record
}

// Connect returns a Link to run, in place of any other. A new link is no new start: what is failing keeps its clocks.
func (r *Record) Connect(options LinkOptions, now time.Time) *Link {
	r.link, r.dialledAt, r.resync = &Link{LinkOptions: options, record: r}, time.Time{}, options.Resync
	r.allowFirstDial(now)
	for _, s := range source.All {
		state := r.state(s)
		if state.failedOnDial = false; state.followed {
			r.unfollow(s, now)
		}
		if options.Resync {
			state.countsFrom = time.Time{}
		}
	}
	return r.link
}

// update changes the record, unless another link has taken it over.
func (l *Link) update(change func(r *Record, now time.Time)) {
	l.record.Lock()
	defer l.record.Unlock()
	if l.record.link == l {
		change(l.record, time.Now())
	}
}

// Run dials, reads until the connection fails, backs off and starts again, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx)
	var lastReason remote.Reason
	for failures := 0; l.AwaitTurn(ctx, failures); {
		c := newConnection(l)
		failure := c.run(ctx)
		switch wasRead := !c.readSince.IsZero(); {
		case ctx.Err() != nil:
			return
		case wasRead:
			log.Info("Disconnected", "reason", failure.Reason, "cause", failure.Error())
		case failure.Reason != lastReason:
			log.Info("Cannot connect", "reason", failure.Reason, "cause", failure.Error())
		}
		lastReason = failure.Reason

		limit := maxBackoff
		if !c.readSince.IsZero() {
			if limit = maxBackoffAfterRead; time.Since(c.readSince) >= soundConnectionAge {
				failures = 0
			}
		}
		failures++
		wait := timing.Backoff(failures, limit)
		if failures == 1 && failure.Reason == remote.ConnectionLost {
			// An API server sends a GOAWAY now and then, and only the next connection can tell whether anything is wrong.
			wait = 0
		}
		l.update(func(r *Record, now time.Time) { wait = r.untilRetry(wait, failure, now, r.required()...) })
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
