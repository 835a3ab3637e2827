package simulator

import (
	"bytes"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
)

// RequestFault answers a request in the server's place, and reports whether it did.
type RequestFault func(call) bool

// SetFault applies a fault to one resource or to All, and ends its watches. A nil fault clears it.
func (s *Spoke) SetFault(resource Resource, fault RequestFault) {
	s.SetFaultKeepingWatches(resource, fault)
	if fault != nil {
		s.EndWatches(resource)
	}
}

// SetFaultKeepingWatches is how revoked credentials behave: only new requests fail.
func (s *Spoke) SetFaultKeepingWatches(resource Resource, fault RequestFault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[resource] = fault
}

// EndWatches ends the open watches in good order, as a timeout does.
func (s *Spoke) EndWatches(resources ...Resource) { s.store.interrupt(resources...) }

// MuteOpenWatches makes the open watches deliver neither events nor bookmarks, as a gateway may.
// New requests work, watches included.
func (s *Spoke) MuteOpenWatches(resource Resource) { s.store.mute(resource, s.store.numberWatch()) }

// MuteWatches does the same to new watches too. They are still accepted.
func (s *Spoke) MuteWatches(resource Resource) { s.store.mute(resource, math.MaxInt) }

// KillEtcd makes every request but a watch hang. Pings are answered, and bookmarks keep coming.
func (s *Spoke) KillEtcd() {
	s.SetFaultKeepingWatches(All, func(c call) bool { return !c.watch && Stall(c) })
}

// Heal clears every fault. A muted watch then delivers what it has missed.
func (s *Spoke) Heal() error {
	s.slowLink.Store(nil)
	s.store.mute(All, 0)
	s.mu.Lock()
	clear(s.faults)
	s.mu.Unlock()
	return s.SetNetwork(Healthy)
}

func (s *Spoke) admit(c call) RequestFault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[c.resource]++
	s.lastHost = c.Host
	if fault := s.faults[All]; fault != nil {
		return fault
	}
	return s.faults[c.resource]
}

// Status answers with an error status.
func Status(code int) RequestFault {
	return func(c call) bool {
		if code == http.StatusTooManyRequests {
			c.ResponseWriter.Header().Set("Retry-After", "1")
		}
		c.fail(code)
		return true
	}
}

// Redirect sends the client elsewhere.
func Redirect(location string) RequestFault {
	return func(c call) bool {
		http.Redirect(c.ResponseWriter, c.Request, location+c.URL.RequestURI(), http.StatusTemporaryRedirect)
		return true
	}
}

// Body answers 200 with this text.
func Body(text string) RequestFault {
	body := []byte(text)
	return func(c call) bool {
		c.send(body)
		return true
	}
}

// Endless answers with a status, a prefix, and then the same text for as long as the client reads.
func Endless(code int, prefix, repeated string) RequestFault {
	chunk := bytes.Repeat([]byte(repeated), 32<<10/len(repeated))
	return func(c call) bool {
		c.WriteHeader(code)
		for open := c.send([]byte(prefix)); open; {
			open = c.send(chunk)
		}
		return true
	}
}

// Stall completes the TLS handshake and never answers.
func Stall(c call) bool {
	<-c.Context().Done()
	return true
}

// StallMidBody answers with the start of a document.
func StallMidBody(c call) bool {
	c.send([]byte(`{"kind":"List","items":[{"metadata":{"na`))
	return Stall(c)
}

// BodyThenStall answers with this text, and never ends the answer.
func BodyThenStall(text string) RequestFault {
	body := Body(text)
	return func(c call) bool { return body(c) && Stall(c) }
}

// StallAfter serves the true answer, but no more than so many bytes of its body.
func StallAfter(limit int) RequestFault {
	return func(c call) bool {
		limited := c
		limited.ResponseWriter = &stallingWriter{ResponseWriter: c.ResponseWriter, call: c, left: limit}
		c.proceed(limited)
		return true
	}
}

type stallingWriter struct {
	http.ResponseWriter
	call call
	left int
}

func (w *stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *stallingWriter) Write(data []byte) (int, error) {
	if len(data) <= w.left {
		w.left -= len(data)
		return w.ResponseWriter.Write(data)
	}
	sent := w.left
	w.left = 0
	w.call.send(data[:sent])
	Stall(w.call)
	return sent, w.call.Context().Err()
}

// GoAway serves the request and sends a GOAWAY, by the same means as the API server's
// --goaway-chance. Open watches live on, so set it with SetFaultKeepingWatches.
func GoAway(c call) bool {
	c.ResponseWriter.Header().Set("Connection", "close")
	return false
}

// Times applies a fault to the first so many requests.
func Times(count int, fault RequestFault) RequestFault {
	var seen atomic.Int64
	return func(c call) bool { return seen.Add(1) <= int64(count) && fault(c) }
}

// Sometimes applies a fault to a share of the requests, from 0 to 1, which the seed picks.
func Sometimes(share float64, seed uint64, fault RequestFault) RequestFault {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(c call) bool {
		mu.Lock()
		picked := random.Float64() < share
		mu.Unlock()
		return picked && fault(c)
	}
}

// GoneEvent ends a watch as one whose resource version has expired.
func GoneEvent(c call) bool {
	c.send(c.goneEvent())
	return true
}

// OnWatch applies a fault to watches only.
func OnWatch(fault RequestFault) RequestFault {
	return func(c call) bool { return c.watch && fault(c) }
}

// Until holds each request until the channel is closed, and then lets it be served.
func Until(release <-chan struct{}) RequestFault {
	return func(c call) bool {
		select {
		case <-release:
		case <-c.Context().Done():
		}
		return false
	}
}
