package fleet

import (
	"time"

	"github.com/spokewatch/spokewatch/spoke"
)

// trouble is the one place that knows how long a cluster has been failing, and so whether that
// counts yet. Trouble that may be a passing outage is tentative until it has lasted for the grace.
// The methods take the time as an argument and do nothing else.
type trouble struct {
	grace time.Duration
	// forced is true until a resync has its outcome, which gets no grace.
	forced bool
	// sourceSince is when a source began to fail, and clusterSince when the cluster as a whole did.
	sourceSince, clusterSince time.Time
}

// onReading takes in a snapshot, and reports whether its state is tentative.
func (t *trouble) onReading(condition spoke.Condition, now time.Time) (tentative bool) {
	t.clusterSince = time.Time{}
	switch {
	case condition.Incomplete:
		return true
	case condition.Transient:
		t.sourceSince = t.start(t.sourceSince, now)
	default:
		t.sourceSince = time.Time{}
	}
	t.forced = false
	return t.graceLeft(t.sourceSince, now) > 0
}

// onFailure takes in the end of a connection, and reports whether its state is tentative.
// wasRead is true if the connection gave a snapshot first.
func (t *trouble) onFailure(condition spoke.Condition, wasRead bool, now time.Time) (tentative bool) {
	// A refusal counts at once, unless it comes in an outage: an API server that is starting refuses too.
	if condition.Transient || t.forced {
		t.clusterSince = t.start(t.clusterSince, now)
	}
	// A dropped connection starts the clock, but only a failed attempt shows that the spoke is down.
	tentative = !t.forced && (t.graceLeft(t.clusterSince, now) > 0 || wasRead && condition.Transient)
	t.forced = false
	return tentative
}

// start returns when the trouble began.
func (t *trouble) start(since, now time.Time) time.Time {
	switch {
	case t.forced:
		return now.Add(-t.grace)
	case since.IsZero():
		return now
	default:
		return since
	}
}

func (t *trouble) graceLeft(since, now time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return t.grace - now.Sub(since)
}

// shorten cuts a back-off so that there is an attempt when the grace runs out. Trouble then counts
// on time, and only if it is still there.
func (t *trouble) shorten(wait time.Duration, now time.Time) time.Duration {
	for _, since := range []time.Time{t.clusterSince, t.sourceSince} {
		if left := t.graceLeft(since, now); left > 0 {
			wait = min(wait, left)
		}
	}
	return wait
}
