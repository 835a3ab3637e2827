package fleet

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
)

const (
	// A large fleet's first dials wait in line. That wait is excused for this long, or a restart
	// would write twice to every cluster at the end of the line.
	maxFirstWait = 4 * time.Minute

	// A connection that is cut while it works, as by a GOAWAY, is replaced at once, so many times in a row.
	maxQuickRetries = 10
	quickRetry      = 100 * time.Millisecond
	// A resync goes on retrying such connections for this long, and then takes the failure as its outcome.
	forcedPatience = 10 * time.Second
)

// trouble is the one place that knows how long a cluster has been failing, and so whether that
// counts yet. Trouble that may be a passing outage is tentative until it has lasted for the grace.
// Beside that clock runs a second, which needs no failure: only a new proof winds it up again.
//
// The methods take the time as an argument and do nothing else.
type trouble struct {
	grace time.Duration
	// since is when the trouble began, or zero. Only a whole reading ends it, so a spoke cannot
	// restart the grace by failing in a new way.
	since time.Time
	// expires is when the last proof that the spoke is followed runs out.
	expires time.Time
	// forcedAt is when a resync began, or zero once its outcome has been taken. It gets no grace.
	forcedAt time.Time
	// interruptions counts the connections in a row that were cut short.
	interruptions int
}

// verdict says how far a snapshot may be believed.
type verdict struct {
	// Tentative is true while trouble has not lasted long enough to change the cluster's state.
	Tentative bool
	// Forced is true of the outcome of a resync.
	Forced bool
}

func (t *trouble) forced() bool { return !t.forcedAt.IsZero() }

// proofLife is how long a proof holds: until the next is due, and then for the grace.
func (t *trouble) proofLife() time.Duration { return observe.ProofInterval + t.grace }

func (t *trouble) onProof(at time.Time) { t.expires = at.Add(t.proofLife()) }

// onDial ends the excuse of a first dial that waited in line.
func (t *trouble) onDial(now time.Time) {
	if limit := now.Add(t.proofLife()); limit.Before(t.expires) {
		t.expires = limit
	}
}

// onReading takes in a snapshot.
func (t *trouble) onReading(snapshot observe.Snapshot, now time.Time) verdict {
	switch {
	case snapshot.Incomplete:
		return verdict{Tentative: true}
	case snapshot.State != report.Current && snapshot.Transient:
		t.start(now)
	default:
		t.since = time.Time{}
	}
	// A resync also waits for the optional sources, but not for ever.
	awaited := snapshot.Pending && now.Sub(t.forcedAt) < t.proofLife()
	return verdict{Tentative: t.graceLeft(now) > 0, Forced: t.forced() && !awaited}
}

// onFailure takes in the end of a connection. wasRead is true if it gave a snapshot first.
// It also reports whether to dial again at once.
func (t *trouble) onFailure(condition observe.Condition, wasRead bool, now time.Time) (v verdict, retryNow bool) {
	// A GOAWAY can overtake the first answer, and then looks like any lost connection. The grace covers
	// that, but a resync has none.
	interrupted := condition.Interrupted || t.forced() && condition.Reason == "ConnectionLost"
	if interrupted && t.interruptions < maxQuickRetries && (!t.forced() || now.Sub(t.forcedAt) < forcedPatience) {
		t.interruptions++
		if t.since.IsZero() {
			t.since = now
		}
		return verdict{Tentative: true}, true
	}
	// A refusal counts at once, unless it comes in an outage: an API server that is starting refuses too.
	if condition.Transient || t.forced() {
		t.start(now)
	}
	// A dropped connection starts the clock, but only a failed attempt shows that the spoke is down.
	return verdict{Tentative: !t.forced() && (t.graceLeft(now) > 0 || wasRead && condition.Transient), Forced: t.forced()}, false
}

// start notes that there is trouble now.
func (t *trouble) start(now time.Time) {
	switch {
	case t.forced():
		t.since = now.Add(-t.grace)
	case t.since.IsZero():
		t.since = now
	}
}

func (t *trouble) graceLeft(now time.Time) time.Duration {
	if t.since.IsZero() {
		return 0
	}
	return t.grace - now.Sub(t.since)
}

// shorten cuts a back-off so that there is an attempt when the grace runs out. Trouble then counts
// on time, and only if it is still there.
func (t *trouble) shorten(wait time.Duration, now time.Time) time.Duration {
	if left := t.graceLeft(now); left > 0 {
		return min(wait, left)
	}
	return wait
}
