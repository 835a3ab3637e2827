package simulator

import (
	"bytes"
	"net/http"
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
func (s *Spoke) EndWatches(resource Resource) { s.store.interrupt(resource) }

// Heal clears every fault.
func (s *Spoke) Heal() error {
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
	return func(c call) bool {
		c.send([]byte(text))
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
