package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// fault is an HTTP status, or one of these.
type fault int

const (
	healthy fault = iota
	// refused and blackHole are for a whole spoke, and the others for requests.
	refused
	blackHole
	hangs
	garbage
	// silent leaves a watch open with nothing to say, while lists work.
	silent
)

// spoke is a cluster's API server. The world's lock guards it.
type spoke struct {
	*world
	name string
	// history has every truth so far. An index into it is a resource version.
	history []truth
	outage  fault
	faults  map[*resource]fault
	// once has faults that only the next request meets.
	once    map[*resource]fault
	wires   map[*wire]bool
	watches map[*watch]bool
	// scripts has objects that stand in for the truth's, and lists counts the requests that are not watches.
	scripts []script
	lists   map[*resource]int
}

func (s *spoke) now() truth { return s.history[len(s.history)-1] }

func (s *spoke) change(edit func(*truth)) {
	s.do(func() {
		next := s.now()
		edit(&next)
		s.history = append(s.history, next)
		s.logf("%s is now %v", s.name, next)
		s.model.noteTruth()
		for w := range s.watches {
			w.nudge()
		}
	})
}

func (s *spoke) set(cause string, holds bool) {
	s.change(func(t *truth) {
		if t.causes = slices.DeleteFunc(slices.Clone(t.causes), func(c string) bool { return c == cause }); holds {
			t.causes = append(t.causes, cause)
		}
	})
}

// setOutage cuts every connection, or for a black hole leaves them to the agent's pings.
func (s *spoke) setOutage(f fault) {
	s.do(func() {
		s.outage = f
		s.logf("%s has outage %d", s.name, f)
		s.model.noteTruth()
		for w := range s.wires {
			if f == blackHole && !w.frozen {
				w.frozen = true
				time.AfterFunc(35*time.Second, w.cut)
			} else if f == refused {
				w.cut()
			}
		}
	})
}

// setFault is met by new requests. With endWatches, the open ones end too.
func (s *spoke) setFault(f fault, endWatches bool, on ...*resource) {
	s.do(func() {
		for _, r := range on {
			s.faults[r] = f
		}
		s.logf("%s gives fault %d for %s and %d others, ending watches: %t", s.name, f, on[0].name, len(on)-1, endWatches)
		s.model.noteTruth()
		for w := range s.watches {
			if slices.Contains(on, w.resource) {
				w.ended = w.ended || endWatches
				w.nudge()
			}
		}
	})
}

// failOnce ends the resource's watches, and fails the request that follows.
func (s *spoke) failOnce(f fault, r *resource) {
	s.do(func() { s.once[r] = f; s.logf("%s will once give fault %d for %s", s.name, f, r.name) })
	s.setFault(s.faults[r], true, r)
}

// goAway lets the open connections take no more requests.
func (s *spoke) goAway() {
	s.do(func() {
		s.logf("%s sends a GOAWAY", s.name)
		for w := range s.wires {
			w.draining = true
		}
	})
}

func (s *spoke) heal() {
	s.do(func() { clear(s.once) })
	s.setOutage(healthy)
	s.setFault(healthy, false, resources...)
}

func (s *spoke) dial(ctx context.Context, p *process) (*remote.Conn, *remote.Failure) {
	var outage fault
	s.do(func() { outage = s.outage })
	switch {
	case outage == blackHole:
		sleep(ctx, remote.Timeout)
		return nil, &remote.Failure{Reason: remote.TimedOut}
	case !sleep(ctx, s.latency(s.name)), outage == refused:
		return nil, &remote.Failure{Reason: remote.ConnectionRefused}
	}
	w := &wire{spoke: s, process: p}
	w.alive, w.cut = context.WithCancel(context.Background())
	s.do(func() {
		if s.wires[w] = true; s.outage != healthy {
			w.cut()
		}
	})
	return remote.Over(w, s.name), nil
}

// wire is one connection.
type wire struct {
	*spoke
	process          *process
	alive            context.Context
	cut              context.CancelFunc
	frozen, draining bool
}

var errReset = errors.New("connection reset by peer")

func (w *wire) Available() (available int) {
	w.do(func() {
		if w.alive.Err() == nil && !w.draining {
			available = 100
		}
	})
	return available
}

func (w *wire) Close() error {
	w.cut()
	w.do(func() { delete(w.wires, w) })
	return nil
}

// await returns an error if the request or the connection ends before the time has passed or the signal comes.
func (w *wire) await(ctx context.Context, d time.Duration, signal <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-signal:
	case <-ctx.Done():
	case <-w.alive.Done():
	}
	if w.alive.Err() != nil {
		return errReset
	}
	return ctx.Err()
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, query := request.Context(), request.URL.Query()
	i := slices.IndexFunc(resources, func(r *resource) bool { return r.path == request.URL.Path })
	if i < 0 {
		w.t.Errorf("the spoke does not serve %s", request.URL)
		return nil, errReset
	}
	if w.Available() == 0 {
		return nil, errReset
	}
	if err := w.await(ctx, w.latency(w.name+request.URL.Path), nil); err != nil {
		return nil, err
	}
	r := resources[i]
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}
	var f fault
	w.do(func() {
		if f = w.faults[r]; w.once[r] != healthy {
			f = w.once[r]
			delete(w.once, r)
		}
		if !query.Has("watch") {
			w.lists[r]++
		}
		switch {
		case w.frozen:
			f = hangs
		case f == http.StatusUnauthorized:
			w.draining = true
		case f == http.StatusNotFound && w.lacks(r):
			w.model.noteServed(w.process, w.spoke, r, truth{})
		case f != healthy && f != silent:
		case query.Has("watch"):
			opened := &watch{wire: w, ctx: ctx, resource: r, nudged: make(chan struct{}, 1)}
			_, _ = fmt.Sscan(query.Get("resourceVersion"), &opened.version) // It is the one that a list gave.
			w.watches[opened], response.Body = true, opened
		default:
			body := strings.Join(w.objectsAt(r, len(w.history)-1), ",")
			if !r.single {
				body = fmt.Sprintf(`{"kind":"List","metadata":{"resourceVersion":"%d"},"items":[%s]}`, len(w.history)-1, body)
			} else if body == "" {
				f = http.StatusNotFound
			}
			response.Body = io.NopCloser(strings.NewReader(body))
			w.model.noteServed(w.process, w.spoke, r, w.now())
		}
	})
	switch f {
	case healthy, silent:
	case hangs:
		return nil, w.await(ctx, time.Hour, nil)
	case garbage:
		response.Body = io.NopCloser(strings.NewReader("<html>"))
	case http.StatusTooManyRequests:
		response.Header.Set("Retry-After", "1")
		fallthrough
	default:
		response.StatusCode = int(f)
	}
	return response, nil
}

// lacks reports whether a resource is gone. A cluster can be without some, so for those a 404 that lasts is an answer.
func (s *spoke) lacks(r *resource) bool {
	return s.faults[r] == http.StatusNotFound && r.single && !r.required && r != apiServer
}

// watch is the body of an open watch.
type watch struct {
	*wire
	ctx      context.Context
	resource *resource
	// version is the truth that the client has been told.
	version int
	nudged  chan struct{}
	ended   bool
	unread  strings.Reader
}

func (w *watch) nudge() {
	select {
	case w.nudged <- struct{}{}:
	default:
	}
}

func (w *watch) Read(p []byte) (int, error) {
	for bookmarkAt := time.Now().Add(time.Minute); w.unread.Len() == 0; {
		var ended bool
		w.do(func() {
			if ended = w.ended && !w.frozen; !ended && !w.frozen && w.faults[w.resource] != silent && w.ctx.Err() == nil && w.alive.Err() == nil {
				w.unread.Reset(w.nextEvents(!time.Now().Before(bookmarkAt)))
			}
		})
		switch {
		case ended:
			return 0, io.EOF
		case w.unread.Len() == 0:
			if err := w.await(w.ctx, max(time.Until(bookmarkAt), time.Second), w.nudged); err != nil {
				return 0, err
			}
		}
	}
	return w.unread.Read(p)
}

func (w *watch) nextEvents(bookmarkDue bool) (events string) {
	for events == "" && w.version < len(w.history)-1 {
		before, after := w.objectsAt(w.resource, w.version), w.objectsAt(w.resource, w.version+1)
		w.version++
		for _, object := range before[min(len(before), len(after)):] {
			events += `{"type":"DELETED","object":` + object + "}\n"
		}
		for _, object := range after {
			if !slices.Contains(before, object) {
				events += `{"type":"MODIFIED","object":` + object + "}\n"
			}
		}
	}
	if events == "" && bookmarkDue {
		events = `{"type":"BOOKMARK","object":{}}` + "\n"
	}
	if events != "" {
		w.model.noteServed(w.process, w.spoke, w.resource, w.history[w.version])
	}
	return events
}

func (w *watch) Close() error {
	w.do(func() { delete(w.watches, w) })
	return nil
}
