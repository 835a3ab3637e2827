package remote

import (
	"net/http"
	"sync"
	"sync/atomic"
)

// sharedRefusal gives a connection's first 401 to the requests that it cuts off. An API server
// ends the connection on which it refuses the credentials, and the requests that were sent beside
// the refused one can fail before its answer arrives. An expired token would pass for an outage.
type sharedRefusal struct {
	next     http.RoundTripper
	inFlight atomic.Int32

	// decided is closed at the first answer, or once every request has failed without one.
	once    sync.Once
	decided chan struct{}
	refused bool
}

func shareRefusal(next http.RoundTripper) *sharedRefusal {
	return &sharedRefusal{next: next, decided: make(chan struct{})}
}

func (s *sharedRefusal) RoundTrip(request *http.Request) (*http.Response, error) {
	s.inFlight.Add(1)
	response, err := s.next.RoundTrip(request)
	if err == nil {
		s.decide(response.StatusCode == http.StatusUnauthorized)
	}
	if s.inFlight.Add(-1) == 0 {
		s.decide(false)
	}
	if err == nil {
		return response, nil
	}
	select {
	case <-s.decided:
		if s.refused {
			return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody, Request: request}, nil
		}
	case <-request.Context().Done():
	}
	return nil, err
}

func (s *sharedRefusal) decide(refused bool) {
	s.once.Do(func() {
		s.refused = refused
		close(s.decided)
	})
}
