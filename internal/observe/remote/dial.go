package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/client-go/transport"
)

const (
	// Timeout bounds a dial with its handshake, and any pause in a request or within a watch event.
	Timeout = 10 * time.Second

	// A silent connection is pinged, so a half-open one is closed within 35 s.
	pingAfter   = 25 * time.Second
	pingTimeout = 10 * time.Second
)

// Dial opens one private connection. client-go's shared transport cache is of no use here: it
// never closes a socket, and it cannot tell which spoke a socket belongs to.
func (e *Endpoint) Dial(ctx context.Context) (*Conn, *Failure) {
	dial := e.dialTrusting
	if e.mayUseClusterProxy() {
		dial = e.dialEitherWay
	}
	conn, failure := dial(ctx)
	if failure == nil {
		conn.renewal, conn.ingress = e.renewal, e.ingress()
	}
	return conn, failure
}

// dialTrusting gives the public roots a handshake of their own. To add them to the spoke's
// authorities would cost every cluster a copy of them.
func (e *Endpoint) dialTrusting(ctx context.Context) (*Conn, *Failure) {
	conn, failure := e.dial(ctx, e.authorities)
	if failure != nil && failure.Reason == CertificateUntrusted && e.publicRoots && e.authorities != nil {
		return e.dial(ctx, nil)
	}
	return conn, failure
}

func (e *Endpoint) dial(ctx context.Context, authorities *x509.CertPool) (*Conn, *Failure) {
	base := &url.URL{Scheme: "https", Host: e.tcpTarget(), Path: e.server.Path}
	proxy, err := e.chooseProxy(base)
	if err != nil {
		return nil, &Failure{Reason: ProxyFailure, Detail: "HTTPS_PROXY is not a URL"}
	}
	var speaksHTTP2 atomic.Bool
	tlsConfig := e.tlsConfig()
	tlsConfig.RootCAs = authorities
	tlsConfig.VerifyConnection = func(state tls.ConnectionState) error {
		speaksHTTP2.Store(state.NegotiatedProtocol == "h2")
		return nil
	}
	pool := newTransport(tlsConfig, proxy)

	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	single, err := pool.NewClientConn(ctx, base.Scheme, base.Host)
	if err != nil {
		return nil, classify(ctx, err)
	}
	conn := &Conn{base: base, host: e.server.Host, next: shareRefusal(single), single: single}
	if !speaksHTTP2.Load() {
		// Behind a gateway that speaks only HTTP/1.1, each watch needs a connection of its own.
		_ = single.Close() // Nothing was sent on it.
		conn.next, conn.single, conn.pool = pool, nil, pool
	}
	conn.next, err = transport.HTTPWrappersForConfig(&transport.Config{
		BearerToken: e.token, Username: e.username, Password: e.password, Impersonate: e.impersonate,
	}, conn.next)
	if err != nil {
		conn.Close()
		return nil, &Failure{Reason: Unauthorized}
	}
	return conn, nil
}

func (e *Endpoint) tcpTarget() string {
	host := e.server.Hostname()
	if e.ip.IsValid() {
		host = e.ip.String()
	}
	return net.JoinHostPort(host, cmp.Or(e.server.Port(), "443"))
}

// chooseProxy lets NO_PROXY exempt a spoke by its name or by its overridden address.
func (e *Endpoint) chooseProxy(target *url.URL) (*url.URL, error) {
	if e.proxy != nil {
		return e.proxy, nil
	}
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	if proxy, err := proxyFor(e.server); proxy == nil || err != nil {
		return nil, err
	}
	return proxyFor(target)
}

func (e *Endpoint) tlsConfig() *tls.Config {
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         cmp.Or(e.serverName, e.server.Hostname()),
		InsecureSkipVerify: e.insecure,
	}
	if len(e.cert) > 0 {
		// Parsed for the handshake alone, so that the connection does not keep the key's tables.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := tls.X509KeyPair(e.cert, e.key)
			return &certificate, err
		}
	}
	return config
}

func newTransport(tlsConfig *tls.Config, proxy *url.URL) *http.Transport {
	dialer := &net.Dialer{
		Timeout: Timeout,
		// These probes find a half-open HTTP/1.1 connection, which has no pings.
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: pingAfter + 5*time.Second, Interval: 5 * time.Second, Count: 3},
	}
	t := &http.Transport{
		DialContext:         dialer.DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: Timeout,
		ForceAttemptHTTP2:   true,
		// Answers are small, and what is never inflated cannot be a decompression bomb.
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
		// MaxConnsPerHost stays unset: with it, Go 1.26 panics on closing an HTTP/1.1 ClientConn.
		MaxIdleConnsPerHost: 1,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:  pingAfter,
			PingTimeout:      pingTimeout,
			WriteByteTimeout: Timeout,
			// A connection keeps a buffer the size of its largest frame. This is the least allowed.
			MaxReadFrameSize:              16 << 10,
			MaxReceiveBufferPerStream:     256 << 10,
			MaxReceiveBufferPerConnection: 512 << 10,
			// Every answer has an Audit-Id of its own, which would fill a full-size table for nothing.
			MaxDecoderHeaderTableSize: 256,
			MaxEncoderHeaderTableSize: 256,
		},
	}
	if proxy == nil {
		// Only without a proxy is the stream TLS records from its first byte.
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &recordReader{Conn: conn}, nil
		}
		return t
	}
	t.Proxy = http.ProxyURL(proxy)
	t.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return &Failure{Reason: ProxyFailure, Detail: statusDetail(response.StatusCode)}
		}
		return nil
	}
	if proxy.Scheme == "https" {
		// The proxy has a certificate of its own, which the spoke's CA and name would not match.
		t.DialTLSContext = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	return t
}
