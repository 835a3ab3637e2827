package spoke

import (
	"cmp"
	"context"
	"time"

	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

const (
	// A watch that lasts this long was a working one, however it ends.
	soundWatchAge = 5 * time.Second
	// After this many brief watches in a row, a source no longer counts as followed.
	maxBriefWatches = 3
)

type activity int

const (
	idle activity = iota
	listing
	watching
)

// sourceState is how one source is doing.
type sourceState struct {
	activity activity
	// answered is true once the first read has ended, well or not.
	answered bool
	// readFailure means that the source has no facts.
	readFailure *remote.Failure
	// watchFailure means that it has facts, but that changes to them are not arriving.
	watchFailure *remote.Failure
	// newlyFailed is true when the last read failed and the one before did not.
	newlyFailed bool
	// lostWatch is true from the end of a watch to the end of the next read.
	lostWatch bool
	// failures and briefWatches count those in a row, for backing off.
	failures, briefWatches int
}

func (s *sourceState) failure() *remote.Failure { return cmp.Or(s.readFailure, s.watchFailure) }

// startSource reads a source, and follows it for as long as its watch lasts.
func (s *session) startSource(ctx context.Context, id sourceID) {
	s.sources[id].activity = listing
	s.workers.Go(func() {
		result, changes := readers[id](ctx, s.conn)
		var stream *remote.Stream
		var watchFailure *remote.Failure
		if changes != nil && s.follow {
			stream, watchFailure = remote.Watch(ctx, s.conn, changes.request, changes.resourceVersion)
		}
		s.send(ctx, func() { s.onRead(ctx, id, result, stream != nil, watchFailure) })
		if stream != nil {
			// A new goroutine starts with a small stack; this one's has grown to decode the list.
			s.workers.Go(func() { s.watchSource(ctx, id, stream, changes.next) })
		}
	})
}

func (s *session) watchSource(ctx context.Context, id sourceID, stream *remote.Stream, next func(*remote.Stream) (reading, *remote.Failure)) {
	defer stream.Close()
	provenSound := time.AfterFunc(soundWatchAge, func() { s.send(ctx, func() { s.onSoundWatch(id) }) })
	for {
		result, failure := next(stream)
		if failure != nil {
			brief := provenSound.Stop()
			s.send(ctx, func() { s.onWatchEnd(id, failure, brief) })
			return
		}
		s.send(ctx, func() {
			s.record(ctx, id, result)
			s.sources[id].watchFailure, s.dirty = nil, true
		})
	}
}

func (s *session) record(ctx context.Context, id sourceID, result reading) {
	s.sources[id].readFailure = result.failure
	if result.failure != nil {
		return
	}
	result.apply(&s.facts)
	if id == clusterVersionSource {
		s.readOperators(ctx, false)
	}
}

func (s *session) onRead(ctx context.Context, id sourceID, result reading, watched bool, watchFailure *remote.Failure) {
	state := &s.sources[id]
	state.newlyFailed = s.has(id) && result.failure != nil
	state.answered, state.lostWatch, state.activity = true, false, idle
	s.record(ctx, id, result)
	// A source whose watches keep breaking is not followed just because another one has opened.
	if !watched || state.briefWatches < maxBriefWatches {
		state.watchFailure = watchFailure
	}
	switch failure := state.failure(); {
	case watched:
		state.activity, state.failures = watching, 0
	case failure == nil:
		state.failures = 0
	case s.needs(id):
		state.failures++
		s.scheduleRound(max(s.options.Backoff(state.failures), failure.RetryAfter))
	}
	// A failure waits for the rest of its round, which may show that the whole cluster is down.
	s.dirty = s.dirty || state.failure() == nil || !s.reading()
}

func (s *session) onSoundWatch(id sourceID) {
	if state := &s.sources[id]; state.activity == watching {
		s.dirty = s.dirty || state.watchFailure != nil
		state.briefWatches, state.watchFailure = 0, nil
	}
}

func (s *session) onWatchEnd(id sourceID, failure *remote.Failure, brief bool) {
	state := &s.sources[id]
	state.activity, state.lostWatch = idle, true
	if brief {
		state.briefWatches++
	}
	if state.briefWatches >= maxBriefWatches {
		state.watchFailure, s.dirty = failure, true
	}
	if state.briefWatches <= 1 {
		s.scheduleRound(0)
	} else {
		s.scheduleRound(s.options.Backoff(state.briefWatches - 1))
	}
}
