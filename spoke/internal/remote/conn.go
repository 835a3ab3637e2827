package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

const (
	jsonType  = "application/json"
	userAgent = "spokewatch"
)

// Conn makes read-only requests to one spoke. It follows no redirect and retries nothing, so that
// its owner sees every failure.
type Conn struct {
	base *url.URL
	// host is the Host header, which differs from base under an IP override.
	host string
	next http.RoundTripper
	// At most one of these is set.
	single *http.ClientConn
	pool   *http.Transport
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
	return &Conn{base: base, host: base.Host, next: next}, nil
}

// Broken reports whether the connection is closed or takes no more requests, as after a GOAWAY.
func (c *Conn) Broken() bool { return c.single != nil && c.single.Available() == 0 }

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
	// MaxBytes defaults to MaxObjectBytes.
	MaxBytes int
}

// Answers are most of what a busy agent allocates, and each collection scans the whole fleet.
var answerBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Get decodes one JSON answer.
func Get[T any](ctx context.Context, c *Conn, request Request) (*T, *Failure) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body := answerBuffers.Get().(*bytes.Buffer)
	defer func() {
		if body.Cap() <= largeBytes {
			body.Reset()
			answerBuffers.Put(body)
		}
	}()
	if failure := c.fetch(ctx, request, body); failure != nil {
		return nil, failure
	}
	var answer T
	if kjson.Unmarshal(body.Bytes(), &answer) != nil {
		return nil, &Failure{Reason: Garbled}
	}
	return &answer, nil
}

// Typed makes one call with a generated client, such as openshift/client-go's, under the same rules as Get.
func Typed[Client, T any](ctx context.Context, c *Conn, newClient func(*rest.Config, *http.Client) (Client, error), call func(context.Context, Client) (T, error)) (T, *Failure) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	// client-go's metrics have a series for each host, and never free one, so all spokes share a made-up name.
	config := &rest.Config{Host: "https://spoke.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: jsonType}}
	adapter := &typedAdapter{conn: c}
	var answer T
	client, err := newClient(config, &http.Client{Transport: adapter})
	if err == nil {
		answer, err = call(ctx, client)
	}
	if err != nil && adapter.failure == nil {
		return answer, &Failure{Reason: Garbled}
	}
	return answer, adapter.failure
}

// typedAdapter hands client-go either a checked JSON body or an error that it will not retry.
type typedAdapter struct {
	conn    *Conn
	failure *Failure
}

func (a *typedAdapter) RoundTrip(request *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	if a.failure = a.conn.fetch(request.Context(), Request{Path: request.URL.Path, Query: request.URL.Query()}, &body); a.failure != nil {
		return nil, a.failure
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {jsonType}},
		Body:       io.NopCloser(&body),
		Request:    request,
	}, nil
}

// fetch reads a whole answer. A large one holds its slot until ctx ends, which covers decoding too.
func (c *Conn) fetch(ctx context.Context, request Request, into *bytes.Buffer) *Failure {
	body, failure := c.open(ctx, request)
	if failure != nil {
		return failure
	}
	defer body.Close()
	limited := newLimiter(ctx, body, request.MaxBytes)
	_, err := into.ReadFrom(limited)
	if limited.holdsSlot {
		context.AfterFunc(ctx, limited.reset)
	}
	if err != nil {
		return classify(ctx, err)
	}
	return nil
}

func (c *Conn) open(ctx context.Context, request Request) (io.ReadCloser, *Failure) {
	target := *c.base
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+request.Path, request.Query.Encode()
	accept := jsonType
	if request.Accept != "" {
		accept = request.Accept + "," + jsonType
	}
	response, err := c.next.RoundTrip((&http.Request{
		Method: http.MethodGet, URL: &target, Host: c.host,
		Header: http.Header{"Accept": {accept}, "User-Agent": {userAgent}},
	}).WithContext(ctx))
	if err != nil {
		return nil, classify(ctx, err)
	}
	if response.StatusCode != http.StatusOK {
		// The body is left unread: it may be endless, and it may echo a credential.
		_ = response.Body.Close()
		return nil, classifyStatus(response)
	}
	// An open watch keeps its response alive.
	response.Header = nil
	return response.Body, nil
}
