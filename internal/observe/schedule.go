package observe

import (
	"context"
	"math/rand/v2"
	"time"
)

// probeInterval is the longest time between two probes.
const probeInterval = 40 * time.Second

// probeBeat gathers a fleet's probes into batches, since waking the process for one costs more than the probe.
const probeBeat = 250 * time.Millisecond

// However often its trigger changes, a source is read no more than once in this time.
const minTriggerInterval = time.Second

// timing says when a source is next read.
type timing struct {
	// due is when to read it, if it is idle then. The zero time is at once.
	due time.Time
	// began is when its latest read began.
	began time.Time
	// trigger is the value of the source's Trigger function when it was last asked.
	trigger string
	// triggered is true if that value has changed since the latest read began.
	triggered bool
	// skipped is true while an optional source is not worth reading.
	skipped bool
}

// readWithin brings a source's next read forward, and never puts it off.
//
// A required source is not read alone but in a round, with every other required source that is
// not being watched. Sources that fail together are then judged together, which is how the
// session tells a dead cluster from one failing source.
func (s *session) readWithin(state *sourceState, delay time.Duration) {
	due := &state.due
	if state.Required {
		due = &s.roundDue
	}
	if at := time.Now().Add(delay); at.Before(*due) {
		*due = at
	}
}

// startDue starts each read whose time has come, and returns when the next one's will.
func (s *session) startDue(ctx context.Context) (next time.Time) {
	now := time.Now()
	round := !now.Before(s.roundDue)
	if round {
		s.roundDue = now.Add(s.refresh)
		s.countMissedRetry()
	}
	next = s.roundDue
	for i := range s.sources {
		state := &s.sources[i]
		s.followTrigger(state)
		hasOwnTimer := !state.Required || state.Probe != nil && state.hasFacts()
		switch {
		case state.activity != idle, state.skipped:
		case state.Required && round, hasOwnTimer && !now.Before(state.due):
			if state.began, state.due = now, now.Add(s.refresh); state.Probe != nil {
				state.due = nextProbe(now)
			}
			state.triggered = false
			s.start(ctx, state, state.Probe != nil && !round)
		case hasOwnTimer && state.due.Before(next):
			next = state.due
		}
	}
	return next
}

// countMissedRetry keeps the back-off of a source that fails slowly in step with the others'. It misses
// their retries, and would otherwise bring on extra rounds with its own shorter waits.
func (s *session) countMissedRetry() {
	if !s.anyFailing() {
		return
	}
	for i := range s.sources {
		if state := &s.sources[i]; state.Required && (state.activity == reading || state.activity == rereading) {
			state.failures++
		}
	}
}

// nextProbe is a little early, by chance, so that a fleet's probes spread out.
func nextProbe(now time.Time) time.Time {
	due := now.Add(probeInterval - rand.N(probeInterval/10))
	// Truncate would drop the monotonic clock.
	return due.Add(-time.Duration(due.Nanosecond()) % probeBeat)
}

// followTrigger lets the facts of other sources call off, or bring forward, an optional source's read.
func (s *session) followTrigger(state *sourceState) {
	if state.skipped = state.Skip != nil && state.Skip(&s.facts); state.skipped {
		state.answered, state.trigger, state.due = false, "", state.began.Add(minTriggerInterval)
		return
	}
	if state.Trigger == nil {
		return
	}
	if trigger := state.Trigger(&s.facts); trigger != state.trigger {
		state.trigger, state.triggered = trigger, true
		s.readWithin(state, max(0, time.Until(state.began.Add(minTriggerInterval))))
	}
}
