package watchdog

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/lease"
)

// takeoverGrace is how long a standby has to take a Lease that has expired or been released.
const takeoverGrace = 30 * time.Second

// instant is a reading of the watchdog's own clock, which starts at 0 and runs only while the
// Leases can be read. An agent that cannot reach the hub cannot renew either, so an outage of the hub
// must not count against it. The agents' clocks are never trusted.
type instant = time.Duration

// agents follows the Leases, and keeps the watchdog's clock.
type agents struct {
	staleAfter time.Duration

	now instant
	// lastAttempt is when the last try to read the Leases ended, and readable is whether it succeeded.
	lastAttempt time.Time
	readable    bool
	leases      map[types.NamespacedName]heartbeat
}

// heartbeat is a Lease as last read, with what was seen to happen to it.
type heartbeat struct {
	lease.Lease
	// renewedAfter is the read before the one that showed the last renewal.
	renewedAfter instant
	// ends is when the Lease expires, or was released.
	ends instant
}

// maxStep is the most that one read moves the clock. A longer gap means that the hub hung, or that
// this process was frozen.
func (a *agents) maxStep() time.Duration { return min(a.staleAfter/4, 10*time.Second) }

// missed notes that the Leases could not be read.
func (a *agents) missed() { a.lastAttempt, a.readable = time.Now(), false }

// observe takes in the Leases as they are now. One that is seen for the first time counts as just renewed.
func (a *agents) observe(leases []lease.Lease) {
	previousRead := a.now
	if !a.lastAttempt.IsZero() {
		a.now += min(time.Since(a.lastAttempt), a.maxStep())
	}
	a.lastAttempt, a.readable = time.Now(), true

	next := make(map[types.NamespacedName]heartbeat, len(leases))
	for _, l := range leases {
		beat, known := a.leases[l.Key]
		switch {
		case known && l.Holder == beat.Holder && l.Renewed.Equal(beat.Renewed):
		case l.Holder == "":
			beat.ends = a.now
		default:
			beat.renewedAfter, beat.ends = previousRead, a.now+l.Duration
		}
		beat.Lease = l
		next[l.Key] = beat
	}
	a.leases = next
}

// fresh reports whether what is known of the Leases is recent enough to act on.
func (a *agents) fresh() bool { return a.readable && time.Since(a.lastAttempt) <= a.maxStep() }

// deadlines says until when the Leases answer for an object, unless one is renewed. primary is the object by
// which agents choose its cluster, and labels are that one's. vouched is from the Leases whose holders answer for
// the object, and unvouched from those that cover it and say that they do not. Each is 0 if there is none.
func (a *agents) deadlines(object, primary ref, labels map[string]string) (vouched, unvouched instant) {
	for _, beat := range a.leases {
		deadline := max(beat.renewedAfter+a.staleAfter, beat.ends+min(a.staleAfter, takeoverGrace))
		switch {
		case object.kind == managedCluster && beat.Scope.NoMirror, !beat.Scope.CoversObject(primary.NamespacedName, labels):
		case beat.Unvouched.Has(object.NamespacedName):
			unvouched = max(unvouched, deadline)
		default:
			vouched = max(vouched, deadline)
		}
	}
	return vouched, unvouched
}
