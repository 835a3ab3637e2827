package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
)

const (
	// A watch that lasts this long was a working one, however it ends.
	soundWatchAge = 5 * time.Second
	// After this many briefer watches in a row, a source no longer counts as followed.
	maxBriefWatches = 3
)

type activity int

const (
	idle activity = iota
	reading
	// rereading is reading again while the round of the last read is still open. No round waits for it:
	// slow sources that are out of step would keep one open by turns, and its failures unpublished.
	rereading
	watching
)

// sourceState is how one source is doing.
type sourceState struct {
	*source.Source
	activity activity
	// answered is true once the first read has ended, well or not.
	answered bool
	// readFailure means that the source has no facts.
	readFailure *remote.Failure
	// watchFailure means that it has facts, but that changes to them are not arriving.
	watchFailure *remote.Failure
	// newlyFailed is true, until the end of the round, if the source has lost its facts in that round.
	newlyFailed bool
	// readInRound is true from the end of a required source's read to the end of the round.
	readInRound bool
	// lostWatch is true from the end of a watch to the end of the next read.
	lostWatch bool
	// failures and briefWatches count those in a row, for backing off.
	failures, briefWatches int

	timing
}

func (s *sourceState) failure() *remote.Failure { return cmp.Or(s.readFailure, s.watchFailure) }

func (s *sourceState) hasFacts() bool { return s.answered && s.readFailure == nil }

func (s *sourceState) lostConnection() bool {
	return s.lostWatch || s.failure() != nil && s.failure().Reason == remote.ConnectionLost
}

// start reads a source, and follows it for as long as its watch lasts. With onlyProbe, it only probes it.
func (s *session) start(ctx context.Context, state *sourceState, onlyProbe bool) {
	if state.activity = reading; state.readInRound {
		state.activity = rereading
	}
	known := s.facts
	s.workers.Go(func() {
		var result source.Reading
		var feed *source.Feed
		switch {
		case onlyProbe:
			result = state.Probe(ctx, s.conn, known)
		case state.Watch != nil:
			result, feed = state.Watch(ctx, s.conn)
		default:
			result = state.Reread(ctx, s.conn)
		}
		var stream *remote.Stream
		var watchFailure *remote.Failure
		if feed != nil && s.follow {
			stream, watchFailure = remote.Watch(ctx, s.conn, feed.Request, feed.ResourceVersion)
		}
		s.send(ctx, func() { s.onRead(state, result, stream != nil, watchFailure) })
		if stream != nil {
			w := &watch{session: s, state: state, stream: stream, next: feed.Next}
			w.provenSound = time.AfterFunc(soundWatchAge, func() { s.send(ctx, func() { s.onSoundWatch(state) }) })
			w.awaitEvent(ctx)
		}
	})
}

// watch is one source's open watch.
type watch struct {
	session     *session
	state       *sourceState
	stream      *remote.Stream
	next        func(*remote.Stream) (source.Reading, *remote.Failure)
	provenSound *time.Timer
}

// awaitEvent waits on a new goroutine, since one keeps the stack that it has grown, even for a bookmark.
// Stacks are a quarter of what a cluster costs.
func (w *watch) awaitEvent(ctx context.Context) {
	w.session.workers.Go(func() {
		if w.stream.Await() {
			w.handleEvent(ctx)
		} else {
			w.awaitEvent(ctx)
		}
	})
}

func (w *watch) handleEvent(ctx context.Context) {
	s, state := w.session, w.state
	result, failure := w.next(w.stream)
	if failure != nil {
		brief := w.provenSound.Stop()
		s.send(ctx, func() { s.onWatchEnd(state, failure, brief) })
		w.stream.Close()
		return
	}
	if !result.IsZero() {
		s.send(ctx, func() { s.onEvent(state, result) })
	}
	w.awaitEvent(ctx)
}

func (s *session) record(state *sourceState, result source.Reading) {
	losesFacts := result.Failure != nil && state.hasFacts() && slices.Contains(s.publisher.unpublished, state)
	if losesFacts && (s.publisher.last != nil || s.hasRequiredFacts()) {
		// A current snapshot would give passing trouble a new grace. A refusal must start none, so it is left out.
		if result.Failure.Transient() {
			state.watchFailure = result.Failure
		}
		s.publish(s.publisher.flush(&s.knowledge))
	}
	if state.readFailure = result.Failure; result.Apply != nil {
		result.Apply(&s.facts)
		if !slices.Contains(s.publisher.unpublished, state) {
			s.publisher.unpublished = append(s.publisher.unpublished, state)
		}
	}
}

func (s *session) onRead(state *sourceState, result source.Reading, watched bool, watchFailure *remote.Failure) {
	if state.Required && !s.anyFailing() {
		// The sources whose retries it missed have recovered, so its back-off starts afresh.
		state.failures = 0
	}
	firstFailure := state.hasFacts() && result.Failure != nil
	state.newlyFailed, state.readInRound = firstFailure || state.newlyFailed && result.Failure != nil, state.Required
	state.answered, state.lostWatch, state.activity = true, false, idle
	s.record(state, result)
	// A source whose watches keep breaking is not followed just because another watch has opened.
	if !watched || state.briefWatches < maxBriefWatches {
		state.watchFailure = watchFailure
	}
	switch failure := state.failure(); {
	case watched:
		state.activity, state.failures = watching, 0
	case failure == nil:
		if state.failures = 0; state.Probe != nil {
			s.probedAt = state.began
		}
		if result.Lasts != nil && !state.triggered {
			state.due = time.Now().Add(result.Lasts(s.refresh))
		}
	case state.Probe != nil && firstFailure:
		// The other sources tell whether this one has failed alone.
		s.readWithin(state, failure.RetryAfter)
	case s.needs(state), !state.Required && failure.Transient():
		// Any other failure is not worth more than a new try at each refresh.
		state.failures++
		s.readWithin(state, max(s.options.Backoff(state.failures), failure.RetryAfter))
	}
	if !result.IsZero() {
		// An optional source that is read again in an outage must not hurry out a round that is half failed.
		s.publisher.note(state.failure() != nil || !state.Required && s.publisher.failed)
	}
	if state.Required && state.hasFacts() && state.watchFailure != nil && state.watchFailure.Transient() {
		// The list may hold a block, which should not wait for the rest of the round.
		s.publisher.note(false)
	}
}

func (s *session) onEvent(state *sourceState, result source.Reading) {
	s.record(state, result)
	state.watchFailure = nil
	s.publisher.note(false)
}

func (s *session) onSoundWatch(state *sourceState) {
	if state.activity != watching {
		return
	}
	if state.watchFailure != nil {
		s.publisher.note(false)
	}
	state.briefWatches, state.watchFailure = 0, nil
}

func (s *session) onWatchEnd(state *sourceState, failure *remote.Failure, brief bool) {
	state.activity, state.lostWatch = idle, true
	if brief {
		state.briefWatches++
	}
	if state.briefWatches >= maxBriefWatches {
		state.watchFailure = failure
		s.publisher.note(true)
	}
	if state.briefWatches <= 1 {
		s.readWithin(state, 0)
	} else {
		s.readWithin(state, s.options.Backoff(state.briefWatches-1))
	}
}
