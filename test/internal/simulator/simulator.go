// Package simulator stands in for spoke API servers where real ones cannot: by the thousand, and
// failing on demand. Each Spoke has a loopback port and a client certificate of its own, and speaks
// the list and watch protocol over TLS and HTTP/2. A conformance test holds it to a real API server.
package simulator

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
)

// Spoke is one simulated API server.
type Spoke struct {
	// Address is host:port. It stays the same through every fault.
	Address string

	name   string
	server *http.Server
	store  store

	bookmarkPeriod time.Duration
	oneDescriptor  bool
	traffic        atomic.Int64
	// slowLink is nil while the link is fast.
	slowLink atomic.Pointer[slowLink]

	mu          sync.Mutex
	listener    net.Listener
	connections map[*connection]struct{}
	network     NetworkFault
	faults      map[Resource]RequestFault
	requests    map[Resource]int
	// lastHost is the Host header of the latest request.
	lastHost string
	dials    int
}

// Option changes how a Spoke serves.
type Option func(*Spoke)

// HTTP1Only makes the spoke look like one behind a gateway without HTTP/2.
func HTTP1Only(s *Spoke) {
	s.server.Protocols.SetHTTP2(false)
	s.server.TLSConfig.NextProtos = []string{"http/1.1"}
}

// OneDescriptor closes the spoke's port while it has a connection. Twice as many spokes then fit
// within the limit on open files, and each serves one client at a time.
func OneDescriptor(s *Spoke) { s.oneDescriptor = true }

// BookmarkEvery sets how often a watch that asks for bookmarks gets one. The default is a minute, as
// on a real server, and zero means never.
func BookmarkEvery(period time.Duration) Option {
	return func(s *Spoke) { s.bookmarkPeriod = period }
}

var spokes atomic.Int64

// Start serves the objects until Stop.
func Start(content *Content, options ...Option) (*Spoke, error) {
	listener, err := program.Listen()
	if err != nil {
		return nil, err
	}
	s := &Spoke{
		Address:     listener.Addr().String(),
		name:        fmt.Sprintf("admin-of-spoke-%d", spokes.Add(1)),
		listener:    listener,
		connections: map[*connection]struct{}{},
		faults:      map[Resource]RequestFault{},
		requests:    map[Resource]int{},

		bookmarkPeriod: time.Minute,
	}
	s.store.set(content)
	s.server = &http.Server{
		Handler:   http.HandlerFunc(s.serve),
		ErrorLog:  log.New(io.Discard, "", 0),
		Protocols: new(http.Protocols),
		TLSConfig: &tls.Config{
			NextProtos:     []string{"h2", "http/1.1"},
			ClientAuth:     tls.VerifyClientCertIfGiven,
			ClientCAs:      authority().pool,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate(), nil },
		},
	}
	s.server.Protocols.SetHTTP1(true)
	s.server.Protocols.SetHTTP2(true)
	for _, option := range options {
		option(s)
	}
	s.accept(listener)
	return s, nil
}

func (s *Spoke) accept(listener net.Listener) {
	// Serve returns only because the listener was closed on purpose.
	go func() { _ = s.server.Serve(tls.NewListener(&faultyListener{listener, s}, s.server.TLSConfig)) }()
}

// Stop closes the port and every connection.
func (s *Spoke) Stop() {
	_ = s.SetNetwork(Refuse) // Only opening the port can fail.
	_ = s.server.Close()
}

// Set replaces the objects, and sends a watch event for each that differs.
func (s *Spoke) Set(objects *fixture.Spoke) { s.store.set(Encode(objects)) }

// SetContent is Set for objects that are already encoded.
func (s *Spoke) SetContent(content *Content) { s.store.set(content) }

// Heartbeat sends the event that a node's status update causes, for the nth node.
func (s *Spoke) Heartbeat(n int) { s.store.touch(Nodes, n) }

// Touch gives the nth object of a resource a new version, as a status update does that changes only a count or a time.
func (s *Spoke) Touch(resource Resource, n int) { s.store.touch(resource, n) }

// Stats is what a Spoke has seen.
type Stats struct {
	// Dials counts the TCP connections accepted, and Open those not yet closed.
	Dials, Open int
	// Requests counts by resource, with the total under All.
	Requests map[Resource]int
	LastHost string
	// Bytes counts both directions, with TLS and without TCP's own headers.
	Bytes int
}

// Stats returns the counts so far.
func (s *Spoke) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Dials: s.dials, Open: len(s.connections), Requests: map[Resource]int{}, LastHost: s.lastHost, Bytes: int(s.traffic.Load())}
	for resource, count := range s.requests {
		stats.Requests[resource] = count
		stats.Requests[All] += count
	}
	return stats
}
