package publish

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// cachePatience bounds the wait for the cache to show a newer version of an object.
const cachePatience = 5 * time.Second

// Destination is the history of the writes to one object. The zero value is ready to use.
type Destination struct {
	limiter *rate.Limiter
	ticket  *pace.Ticket
	// expedited is true from Expedite to the next attempt.
	expedited bool
	// outdated is a resource version that is known to have been replaced.
	outdated      string
	outdatedUntil time.Time
	// lostRaces and failures count those in a row.
	lostRaces, failures int
	retryAt             time.Time
	// closingRetryAt is the back-off of a patch that closes a gate. It is zero until one has failed.
	closingRetryAt time.Time
	// refused is true if the hub has judged the last patch, and would likely judge the next the same.
	refused bool
	// logged identifies the last patch that a dry run showed.
	logged uint64
}

// Expedite lets the next write skip the object's pace and its back-off. It is for the outcome of
// a resync, which has a limit of its own.
func (d *Destination) Expedite() { d.expedited = true }

// Failing reports whether the last patch failed, so that the object is out of date.
func (d *Destination) Failing() bool { return d.failures > 0 }

// AwaitsCache reports whether this copy of the object is known to be out of date, and if so until
// when it is worth waiting for the cache to bring a newer one. A patch built from it would only
// repeat the last one, or lose the same race again.
func (d *Destination) AwaitsCache(object *cluster.Object) (until time.Time, waiting bool) {
	return d.outdatedUntil, d.outdated == object.ResourceVersion && time.Now().Before(d.outdatedUntil)
}

// CacheIsBehind reports whether the cache still has this copy long after it was replaced.
func (d *Destination) CacheIsBehind(object *cluster.Object) bool {
	return d.outdated == object.ResourceVersion && !time.Now().Before(d.outdatedUntil)
}

// LosesRaces reports whether another writer changes the object faster than the cache shows it.
func (d *Destination) LosesRaces() bool { return d.lostRaces >= maxLostRaces }

// Reset gives up any place in line, and forgets everything but the object's pace.
func (d *Destination) Reset() {
	d.ticket.Cancel()
	*d = Destination{limiter: d.limiter}
}

func (d *Destination) markOutdated(object *cluster.Object) {
	d.outdated, d.outdatedUntil = object.ResourceVersion, time.Now().Add(cachePatience)
}
