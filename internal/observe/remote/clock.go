package remote

import (
	"net/http"
	"time"
)

const (
	// A Date header has whole seconds and takes time to arrive, so it cannot show a smaller difference than this.
	clockPrecision = 5 * time.Second
	// The machines of one cluster disagree about the time by less than this.
	maxLead = time.Minute
)

// Clock is a spoke's, by which the age of anything on that spoke is measured. The zero value agrees with the agent's.
type Clock struct {
	// Ahead is how far it is ahead of the agent's.
	Ahead time.Duration
}

// Local says when something that the spoke has dated happened, by the agent's clock. A date that the spoke
// has not reached is wrong and must earn no patience, so it gives the zero time, which is long ago.
func (c Clock) Local(date, now time.Time) time.Time {
	if local := date.Add(-c.Ahead); !date.IsZero() && local.Sub(now) <= maxLead {
		return local
	}
	return time.Time{}
}

// Clock is the spoke's, as its latest answer gave it.
func (c *Conn) Clock() Clock { return Clock{time.Duration(c.ahead.Load())} }

func (c *Conn) readClock(header http.Header) {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return
	}
	ahead := time.Until(date)
	if ahead.Abs() < clockPrecision {
		ahead = 0
	}
	c.ahead.Store(int64(ahead))
}
