package remote

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/internal/timing"
)

const (
	// A watch lasts between one and two times this, so that a fleet's renewals spread out.
	watchLifetime = 15 * time.Minute

	// MaxSilence is when a watch is given up. An API server sends a bookmark about once a minute, so a
	// watch that says nothing for two has stalled, even on a live connection.
	// The jitter spreads out the lists that follow.
	MaxSilence    = 130 * time.Second
	silenceJitter = 20 * time.Second
)

// Stream is an open watch. Unlike client-go's, it reports every failure, runs no goroutine, and
// keeps no buffer between events.
type Stream struct {
	// Heard, if set, is called for each event and bookmark.
	Heard func()

	answer *answer
	// ends is when the watch is given up, should the spoke not have ended it by then.
	ends time.Time
}

// Watch returns once the spoke has accepted a watch for changes after resourceVersion.
func Watch(ctx context.Context, c *Conn, request Request, resourceVersion string) (*Stream, *Failure) {
	lifetime := watchLifetime + timing.Jitter(watchLifetime)
	query := url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"},
		"resourceVersion": {resourceVersion}, "timeoutSeconds": {strconv.Itoa(int(lifetime.Seconds()))},
	}
	maps.Copy(query, request.Query)
	request.Query, request.MaxBytes = query, MaxObjectBytes

	a, failure := c.ask(ctx, request)
	if failure != nil {
		return nil, failure
	}
	s := &Stream{answer: a, ends: time.Now().Add(lifetime + Timeout)}
	s.awaitEvent()
	return s, nil
}

// awaitEvent starts the limits afresh for the next event.
func (s *Stream) awaitEvent() {
	a := s.answer
	a.due, a.received = time.Time{}, 0
	a.timer.Reset(min(MaxSilence-timing.Jitter(silenceJitter), time.Until(s.ends)))
}

// Close ends the watch. It must not be called during Next: cancel the context to interrupt that.
func (s *Stream) Close() { s.answer.close() }

// Event is a change to one object.
type Event[T any] struct {
	Type   watch.EventType `json:"type"`
	Object *T              `json:"object"`
}

// Next waits for an object to be added, modified or deleted. It fails with TimedOut once the watch
// has brought neither an event nor a bookmark for about two minutes. After a failure the stream is
// over, and the caller must list again.
func Next[T any](s *Stream) (Event[T], *Failure) {
	a := s.answer
	for {
		text, failure := s.readEvent()
		if failure != nil {
			return Event[T]{}, failure
		}
		var event Event[T]
		err := a.decode(text, &event)
		if errors.Is(err, errGarbled) {
			// The object of a bookmark or an error need not fit T.
			var bare Event[struct{}]
			if a.decode(text, &bare) == nil && (bare.Type == watch.Bookmark || bare.Type == watch.Error) {
				event.Type, err = bare.Type, nil
			}
		}
		if err != nil {
			return Event[T]{}, a.failure(err)
		}
		if s.awaitEvent(); s.Heard != nil && event.Type != watch.Error {
			s.Heard()
		}
		switch {
		case event.Type == watch.Bookmark:
		case event.Type == watch.Error:
			return Event[T]{}, &Failure{Reason: WatchBroken}
		case event.Object != nil && (event.Type == watch.Added || event.Type == watch.Modified || event.Type == watch.Deleted):
			return event, nil
		default:
			return Event[T]{}, &Failure{Reason: Garbled}
		}
	}
}

func (s *Stream) readEvent() (value, *Failure) {
	a := s.answer
	if _, err := a.peek(); errors.Is(err, errEnded) {
		return value{}, &Failure{Reason: WatchBroken}
	} else if err != nil {
		return value{}, a.failure(err)
	}
	// An event that has begun has as long to arrive as the answer to a request.
	a.due = time.Now().Add(slowTimeout)
	a.noteProgress()
	text, err := a.object()
	if errors.Is(err, errEnded) {
		return value{}, &Failure{Reason: ConnectionLost}
	} else if err != nil {
		return value{}, a.failure(err)
	}
	return text, nil
}
