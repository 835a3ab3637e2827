package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// A watch lasts between one and two times this, so that a fleet's renewals spread out. Its end is
// followed by a new list, which also heals a watch that stalled on a live connection.
const watchLifetime = 15 * time.Minute

// Stream is an open watch. Unlike client-go's, it reports every failure, runs no goroutine, and
// keeps no buffer between events.
type Stream struct {
	ctx     context.Context
	cancel  context.CancelFunc
	body    io.ReadCloser
	limiter *limiter
	// unread is the start of the next event, if it arrived with the last one.
	unread []byte
	// deadline ends the watch when the answer, or an event that has begun, stalls.
	deadline *time.Timer
	midEvent bool
}

// Watch returns once the spoke has accepted a watch for changes after resourceVersion.
func Watch(ctx context.Context, c *Conn, request Request, resourceVersion string) (*Stream, *Failure) {
	lifetime := watchLifetime + rand.N(watchLifetime)
	query := url.Values{"watch": {"true"}, "resourceVersion": {resourceVersion}, "timeoutSeconds": {strconv.Itoa(int(lifetime.Seconds()))}}
	maps.Copy(query, request.Query)
	request.Query = query

	ctx, cancel := context.WithTimeout(ctx, lifetime+Timeout)
	deadline := time.AfterFunc(Timeout, cancel)
	body, failure := c.open(ctx, request)
	deadline.Stop()
	if failure != nil {
		cancel()
		return nil, failure
	}
	s := &Stream{ctx: ctx, cancel: cancel, body: body, deadline: deadline}
	s.limiter = newLimiter(ctx, (*eventReader)(s), MaxObjectBytes)
	return s, nil
}

// Close ends the watch.
func (s *Stream) Close() {
	s.deadline.Stop()
	s.cancel()
	_ = s.body.Close()
}

// Event is a change to one object.
type Event[T any] struct {
	Type   watch.EventType `json:"type"`
	Object *T              `json:"object"`
}

// Next waits for an object to be added, modified or deleted. After a failure the stream is over,
// and the caller must list again.
func Next[T any](s *Stream) (Event[T], *Failure) {
	for {
		var event Event[T]
		// A decoder's buffer stays the size of its largest event, so each event gets a new one.
		decoder := json.NewDecoder(s.limiter)
		err := decoder.Decode(&event)
		s.deadline.Stop()
		s.midEvent = false
		s.limiter.reset()

		var syntaxErr *json.SyntaxError
		var typeErr *json.UnmarshalTypeError
		switch {
		case event.Type == watch.Error, errors.Is(err, io.EOF):
			return event, &Failure{Reason: WatchBroken}
		case errors.As(err, &syntaxErr), errors.As(err, &typeErr):
			return event, &Failure{Reason: Garbled}
		case err != nil:
			return event, classify(s.ctx, err)
		}
		rest, _ := io.ReadAll(decoder.Buffered()) // Reading from memory cannot fail.
		if rest = append(rest, s.unread...); hasContent(rest) {
			s.unread = rest
		} else {
			s.unread = nil
		}
		switch {
		case event.Type == watch.Bookmark:
		case event.Object != nil && (event.Type == watch.Added || event.Type == watch.Modified || event.Type == watch.Deleted):
			return event, nil
		default:
			return event, &Failure{Reason: Garbled}
		}
	}
}

// eventReader reads a Stream's bytes, and starts the clock at the first byte of an event.
type eventReader Stream

func (r *eventReader) Read(buffer []byte) (n int, err error) {
	if len(r.unread) > 0 {
		n = copy(buffer, r.unread)
		r.unread = r.unread[n:]
	} else {
		n, err = r.body.Read(buffer)
	}
	if !r.midEvent && hasContent(buffer[:n]) {
		r.midEvent = true
		r.deadline.Reset(Timeout)
	}
	return n, err
}

func hasContent(data []byte) bool { return len(bytes.TrimLeft(data, " \t\r\n")) > 0 }
