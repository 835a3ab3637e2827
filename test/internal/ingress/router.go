// Package ingress stands in for the routers of spokes, and for the proxy in front of a monitoring stack.
//
// A Route has a DNS name and port 443, which a test can neither register nor bind. So the product is given the
// Router as its HTTPS_PROXY, and the Router serves each tunnel itself. It never dials anything.
package ingress

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

// Router serves the hosts of any number of spokes.
type Router struct {
	address string
	proxy   *http.Server
	// stacks has a *Stack for each host, with its port.
	stacks sync.Map
}

// StartRouter serves until Stop.
func StartRouter() (*Router, error) {
	listener, err := program.Listen()
	if err != nil {
		return nil, err
	}
	r := &Router{address: listener.Addr().String()}
	r.proxy = &http.Server{Handler: http.HandlerFunc(r.connect)}
	// Serve returns only because of Stop.
	go func() { _ = r.proxy.Serve(listener) }()
	return r, nil
}

// Env is the environment in which the product reaches the Routes. Loopback addresses pass no proxy.
func (r *Router) Env() []string {
	return []string{"HTTPS_PROXY=http://" + r.address, "NO_PROXY=", "no_proxy="}
}

// Stop closes the port.
func (r *Router) Stop() { _ = r.proxy.Close() }

func (r *Router) connect(w http.ResponseWriter, request *http.Request) {
	found, known := r.stacks.Load(request.Host)
	if !known || request.Method != http.MethodConnect {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	tunnel, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(tunnel, "HTTP/1.1 200 OK\r\n\r\n") // The handshake fails if this has.
	stack := found.(*Stack)
	stack.open.Add(1)
	server := &http.Server{Handler: stack, ErrorLog: log.New(io.Discard, "", 0), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			stack.open.Add(-1)
		}
	}}
	// Serve returns at its second Accept, and the connection is served on.
	_ = server.Serve(&oneConnection{tls.Server(metered{tunnel, &stack.traffic}, &tls.Config{Certificates: []tls.Certificate{*stack.certificate.Load()}}), tunnel.LocalAddr()})
}

// metered adds up the bytes that pass.
type metered struct {
	net.Conn
	total *atomic.Int64
}

func (m metered) Read(p []byte) (int, error)  { return m.count(m.Conn.Read(p)) }
func (m metered) Write(p []byte) (int, error) { return m.count(m.Conn.Write(p)) }

func (m metered) count(n int, err error) (int, error) {
	m.total.Add(int64(n))
	return n, err
}

// oneConnection is a listener with a single connection to give.
type oneConnection struct {
	conn    net.Conn
	address net.Addr
}

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.address }
