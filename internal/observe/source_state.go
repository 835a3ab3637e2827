package observe

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/timing"
)

const (
	// probeInterval is the longest time between two probes.
	probeInterval = 40 * time.Second
	// resyncPatience is how long a resync waits out a dropped connection, or a spoke that asks it to come back.
	resyncPatience = 5 * time.Second
)

// sourceState is how one source is doing. At any time it is one of three things:
//
//	good      it is being followed, so a gate may open on it
//	expired   its trouble has lasted or nothing has been heard of it, so the gates that need it close
//	in doubt  anything else, such as unread or briefly failing, so those gates stay as they are
type sourceState struct {
	// readAt is when its facts last arrived. It is zero until this process has read it.
	readAt time.Time
	// followed is true from a read until the next trouble.
	followed bool
	// goodUntil is when it expires unless more is heard of it, whether or not anything has failed.
	goodUntil time.Time

	// failure is the latest, and nil after a read.
	failure      *remote.Failure
	failingSince time.Time
	// countsFrom is when the grace ends: the failure of a request that is sent from then on counts.
	countsFrom time.Time
	// problem is the failure that counts, and failedOnDial is true if it has counted since the last dial.
	problem      *remote.Failure
	failedOnDial bool
}

func (r *Record) state(s *source.Source) *sourceState { return &r.sources[slices.Index(source.All, s)] }

func (r *Record) needs(s *source.Source) bool { return s.Needless == nil || !s.Needless(&r.facts) }

// has reports whether the facts speak for a source.
func (r *Record) has(s *source.Source) bool { return !r.state(s).readAt.IsZero() || !r.needs(s) }

func (r *Record) good(s *source.Source, now time.Time) bool {
	return !r.needs(s) || r.state(s).followed && now.Before(r.state(s).goodUntil)
}

func (r *Record) expired(s *source.Source, now time.Time) bool {
	return r.needs(s) && (r.state(s).problem != nil || !now.Before(r.state(s).goodUntil))
}

// required lists the sources on which this cluster's state depends.
func (r *Record) required() []*source.Source {
	return slices.DeleteFunc(slices.Clone(source.All), func(s *source.Source) bool { return !s.Required || !r.needs(s) })
}

// life is how long a reading is good for if the next is due within this time: until that one has had
// its time to fail, and then for the grace.
func (r *Record) life(next time.Duration) time.Duration {
	return next + remote.Timeout + 5*time.Second + r.grace
}

// follow notes that a source's facts are up to date, and that more will be heard of it within this time.
func (r *Record) follow(s *source.Source, next time.Duration, now time.Time) {
	*r.state(s) = sourceState{readAt: r.state(s).readAt, followed: true, goodUntil: now.Add(r.life(next))}
}

// unfollow notes that a source has to be read again. That may take as long as a probe, and no longer.
func (r *Record) unfollow(s *source.Source, now time.Time) {
	state := r.state(s)
	state.followed, state.goodUntil = false, timing.Earliest(state.goodUntil, now.Add(r.life(probeInterval)))
}

// fail notes the failure of a request that was sent at this time.
func (r *Record) fail(s *source.Source, failure *remote.Failure, sent, now time.Time) {
	r.unfollow(s, now)
	if !r.needs(s) {
		// No read would ever clear its failure, which would then cut short the grace of the next outage.
		return
	}
	state := r.state(s)
	if state.countsFrom.IsZero() {
		state.countsFrom = r.graceEnds(state, failure, sent, now)
	}
	state.failure, state.failingSince = failure, timing.Earliest(state.failingSince, sent)
	if known := state.problem != nil && state.problem.Reason == failure.Reason; known || failure.Reason == remote.WrongCluster {
		state.count()
		return
	}
	// A refusal that is followed by silence has had no second read to agree with it.
	if graceEnds := state.failingSince.Add(r.grace); failure.Transient() && !r.resync && state.countsFrom.Before(graceEnds) {
		state.countsFrom = graceEnds
	}
	if sent.Before(state.countsFrom) {
		return
	}
	state.count()
	// If the whole cluster is failing, it expires in one step, and so in one write.
	if !slices.ContainsFunc(r.required(), func(other *source.Source) bool { return r.state(other).failure == nil }) {
		for _, other := range r.required() {
			r.state(other).count()
		}
	}
}

func (s *sourceState) count() {
	s.problem, s.failedOnDial, s.countsFrom = s.failure, true, time.Time{}
}

// graceEnds says from when a failure that has just begun will count. Outside a resync, one alone never does.
func (r *Record) graceEnds(state *sourceState, failure *remote.Failure, sent, now time.Time) time.Time {
	nextTry := now.Add(time.Nanosecond)
	asksToWait := failure.RetryAfter > 0 && failure.RetryAfter <= resyncPatience
	switch {
	case r.resync && (asksToWait || failure.Reason == remote.ConnectionLost):
		return now.Add(resyncPatience)
	case r.resync && failure.Reason != remote.NotFound:
		return sent
	case r.resync, !failure.Transient() && state.problem == nil, sent.Add(r.grace).Before(nextTry):
		// A refusal needs only a second read to agree, unless it comes in an outage: an API server that is starting refuses too.
		return nextTry
	}
	return sent.Add(r.grace)
}

// untilRetry cuts a back-off short so that there is an attempt when a grace ends. Trouble then counts on
// time, and only if it is still there.
func (r *Record) untilRetry(backoff time.Duration, failure *remote.Failure, now time.Time, sources ...*source.Source) time.Duration {
	for _, s := range sources {
		if state := r.state(s); r.needs(s) && state.countsFrom.Sub(now) > time.Nanosecond {
			backoff = min(backoff, state.countsFrom.Sub(now))
		}
	}
	return max(backoff, failure.RetryAfter)
}

// trouble is the failure to report of a source, or nil. One that has yet to count hides nothing that stands.
func (r *Record) trouble(s *source.Source, now time.Time) *remote.Failure {
	if state := r.state(s); state.problem != nil || r.has(s) && !r.expired(s, now) {
		return state.problem
	}
	return r.state(s).failure
}
