package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

const (
	jsonType  = "application/json"
	userAgent = "spokewatch"
)

// Conn makes requests to one spoke, which only read unless they go through Write. It follows no
// redirect and retries nothing, so that its owner sees every failure.
type Conn struct {
	base *url.URL
	// host is the Host header, which differs from base under an IP override.
	host string
	next http.RoundTripper
	// At most one of these is set.
	single Wire
	pool   *http.Transport

	// ingress is nil if the credentials cannot be used at a Route.
	ingress             *ingress
	throughClusterProxy bool
	// renewal is the advice for a 401, or empty.
	renewal string

	answered atomic.Bool
	// ahead is how far the spoke's clock is ahead of the agent's, in nanoseconds.
	ahead  atomic.Int64
	holder holder
}

// Wire is one connection that carries many requests at once, as http.ClientConn is with HTTP/2.
type Wire interface {
	http.RoundTripper
	io.Closer
	// Available is zero once it takes no more requests.
	Available() int
}

// Over makes requests on a wire that is open already, and needs no credentials.
func Over(wire Wire, host string) *Conn {
	return &Conn{base: &url.URL{Scheme: "https", Host: host}, host: host, next: wire, single: wire}
}

// Trusted reaches a cluster with a person's own kubeconfig, which may use plugins and files.
func Trusted(config *rest.Config) (*Conn, error) {
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}
	next, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("preparing the connection: %w", err)
	}
	return &Conn{base: base, host: base.Host, next: next, ingress: trustedIngress(config, base.Hostname())}, nil
}

// Broken reports whether the connection is closed or takes no more requests, as after a GOAWAY.
func (c *Conn) Broken() bool { return c.single != nil && c.single.Available() == 0 }

// Answered reports whether any request has had an HTTP response, of whatever status.
func (c *Conn) Answered() bool { return c.answered.Load() }

// Close ends the connection. Cancel the requests' contexts too.
func (c *Conn) Close() {
	if c.single != nil {
		_ = c.single.Close() // The spoke is only read, so nothing can be lost.
	}
	if c.pool != nil {
		c.pool.CloseIdleConnections()
	}
}

// Request names what to list or watch.
type Request struct {
	Path  string
	Query url.Values
	// Accept defaults to plain JSON.
	Accept string
	// MaxBytes bounds the whole answer, and defaults to MaxObjectBytes. No one object may pass that.
	MaxBytes int

	// write is nil except in a request that Write makes.
	write *Change
}

// Get decodes one object.
func Get[T any](ctx context.Context, c *Conn, request Request) (*T, *Failure) {
	a, failure := c.ask(ctx, request)
	if failure != nil {
		return nil, failure
	}
	defer a.close()
	object := new(T)
	if err := a.decodeNext((*answer).wholeObject, object); err != nil {
		return nil, a.failure(err)
	}
	return object, nil
}

// Typed makes one call with a generated client, such as openshift/client-go's, under the same rules as Get.
func Typed[Client, T any](ctx context.Context, c *Conn, newClient func(*rest.Config, *http.Client) (Client, error), call func(context.Context, Client) (T, error)) (T, *Failure) {
	// client-go's metrics have a series for each host, and never free one, so all spokes share a made-up name.
	config := &rest.Config{Host: "https://spoke.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: jsonType}}
	adapter := &typedAdapter{conn: c}
	defer adapter.finish()
	var result T
	client, err := newClient(config, &http.Client{Transport: adapter})
	if err == nil {
		result, err = call(ctx, client)
	}
	if err != nil && adapter.failure == nil {
		return result, &Failure{Reason: Garbled}
	}
	return result, adapter.failure
}

// typedAdapter hands client-go either a checked JSON body or an error that it will not retry.
type typedAdapter struct {
	conn    *Conn
	failure *Failure
	// decoded is to be called once client-go has decoded the last body.
	decoded func()
}

func (t *typedAdapter) RoundTrip(request *http.Request) (*http.Response, error) {
	t.finish()
	var body []byte
	if body, t.failure = t.fetch(request); t.failure != nil {
		return nil, t.failure
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {jsonType}},
		Body:       io.NopCloser(bytes.NewReader(body)),
		Request:    request,
	}, nil
}

func (t *typedAdapter) fetch(request *http.Request) ([]byte, *Failure) {
	a, failure := t.conn.ask(request.Context(), Request{Path: request.URL.Path, Query: request.URL.Query()})
	if failure != nil {
		return nil, failure
	}
	defer a.close()
	object, err := a.wholeObject()
	if err == nil {
		t.decoded, err = a.admit(object)
	}
	if err != nil {
		return nil, a.failure(err)
	}
	return bytes.Clone(object.text), nil
}

func (t *typedAdapter) finish() {
	if t.decoded != nil {
		t.decoded()
		t.decoded = nil
	}
}

func (c *Conn) open(ctx context.Context, request Request) (io.ReadCloser, *Failure) {
	target := *c.base
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+request.Path, request.Query.Encode()
	accept := jsonType
	if request.Accept != "" {
		accept = request.Accept + "," + jsonType
	}
	outgoing := &http.Request{
		Method: http.MethodGet, URL: &target, Host: c.host,
		Header: http.Header{"Accept": {accept}, "User-Agent": {userAgent}},
	}
	if request.write != nil {
		request.write.fill(outgoing)
	}
	response, err := c.next.RoundTrip(outgoing.WithContext(ctx))
	if err != nil {
		return nil, classify(ctx, err)
	}
	c.answered.Store(true)
	if code := response.StatusCode; code != http.StatusOK && (request.write == nil || code/100 != 2) {
		// The body is left unread: it may be endless, and it may echo a credential.
		_ = response.Body.Close()
		return nil, c.advise(classifyStatus(response))
	}
	c.readClock(response.Header)
	// An open watch keeps its response alive.
	response.Header = nil
	return response.Body, nil
}
