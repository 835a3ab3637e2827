package observe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spokewatch/spokewatch/internal/timing"
)

// However often it is poked, a source is read no more than once in this time.
const minReadInterval = time.Second

// turn says when a reader is next due. Only schedule uses it, but for poked.
type turn struct {
	busy       bool
	began, due time.Time
	// poked brings the next read forward.
	poked atomic.Bool
}

// poke has the source read again without waiting for its time.
func (rd *reader) poke() {
	rd.poked.Store(true)
	select {
	case rd.wake <- struct{}{}:
	default:
	}
}

// schedule runs each reader when it is due, until ctx ends and all have returned.
func (c *connection) schedule(ctx context.Context) {
	type ending struct {
		reader *reader
		wait   time.Duration
	}
	ended, timer := make(chan ending), time.NewTimer(0)
	for ctx.Err() == nil {
		select {
		case e := <-ended:
			e.reader.busy, e.reader.due = false, time.Now().Add(e.wait)
		case <-c.wake:
		case <-timer.C:
		case <-ctx.Done():
			continue
		}
		now := time.Now()
		next := now.Add(c.Refresh)
		for _, rd := range c.readers {
			if !rd.busy && rd.poked.Swap(false) && !rd.due.IsZero() {
				rd.due = timing.Earliest(rd.due, rd.began.Add(minReadInterval))
			}
			switch {
			case rd.busy:
			case rd.due.After(now):
				next = timing.Earliest(next, rd.due)
			default:
				rd.busy, rd.began = true, now
				go func() { ended <- ending{rd, rd.attempt(ctx)} }()
			}
		}
		timer.Reset(next.Sub(now))
	}
	for _, rd := range c.readers {
		if rd.busy {
			<-ended
		}
	}
}
