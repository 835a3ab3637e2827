package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	routePort = "443"
	// addressPatience is how long one of a name's addresses may keep the next from being tried.
	addressPatience = 3 * time.Second
)

// Route is a host of a spoke's ingress. The spoke chooses both values, so neither is taken on trust.
type Route struct {
	Host string
	// Authorities is a PEM bundle to trust beside those of the credentials and the public roots.
	Authorities string
}

// ingress is what a connection needs in order to reach its spoke's Routes.
type ingress struct {
	apiHost     string
	authorities *x509.CertPool
	// proxy is nil if the environment chooses.
	proxy func(*http.Request) (*url.URL, error)
	// addToken is nil if the credentials have none. No other credential is ever shown to a Route.
	addToken func(http.RoundTripper) (http.RoundTripper, error)

	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func newIngress(apiHost string, authorities *x509.CertPool) *ingress {
	return &ingress{apiHost: apiHost, authorities: authorities, lookUp: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
}

// ingress returns nil for credentials with no token, and for a cluster that only cluster-proxy reaches.
func (e *Endpoint) ingress() *ingress {
	if e.token == "" || e.server == nil {
		return nil
	}
	host, _, _ := net.SplitHostPort(e.tcpTarget()) // It has just been joined.
	in := newIngress(host, e.authorities)
	in.addToken = func(next http.RoundTripper) (http.RoundTripper, error) {
		return transport.NewBearerAuthRoundTripper(e.token, next), nil
	}
	if e.proxy != nil {
		in.proxy = http.ProxyURL(e.proxy)
	}
	return in
}

// trustedIngress takes the token from wherever a person's kubeconfig does. It returns nil if that is nowhere.
func trustedIngress(config *rest.Config, apiHost string) *ingress {
	if config.BearerToken == "" && config.BearerTokenFile == "" && config.ExecProvider == nil && config.AuthProvider == nil {
		return nil
	}
	in := newIngress(apiHost, nil)
	if tlsConfig, err := rest.TLSConfigFor(config); err == nil && tlsConfig != nil {
		in.authorities = tlsConfig.RootCAs
	}
	tokenOnly := rest.CopyConfig(config)
	tokenOnly.Username, tokenOnly.Password, tokenOnly.Impersonate = "", "", rest.ImpersonationConfig{}
	in.proxy = config.Proxy
	in.addToken = func(next http.RoundTripper) (http.RoundTripper, error) {
		return rest.HTTPWrappersForConfig(tokenOnly, next)
	}
	return in
}

// ReachesRoutes is false if the credentials have no token, which is all that a Route takes.
func (c *Conn) ReachesRoutes() bool { return c.ingress != nil }

// AtRoute calls read with a connection to a Route, and leaves no socket open. It calls it once more, trusting the
// public roots, if nothing else vouches for the host.
func (c *Conn) AtRoute(ctx context.Context, route Route, read func(*Conn) *Failure) *Failure {
	if !c.ReachesRoutes() {
		return &Failure{Reason: NoToken}
	}
	host := strings.ToLower(route.Host)
	if !isDNSName(host) {
		return &Failure{Reason: InvalidValue, Detail: "the Route's host is not a DNS name"}
	}
	own := cmp.Or(c.ingress.authorities, x509.NewCertPool()).Clone()
	own.AppendCertsFromPEM([]byte(route.Authorities))
	failure := c.ingress.visit(ctx, host, own, read)
	if failure != nil && failure.Reason == CertificateUntrusted {
		return c.ingress.visit(ctx, host, nil, read)
	}
	return failure
}

// isDNSName refuses a last label that begins with a digit, since resolvers and proxies read 127.1 and 0x7f000001 as addresses.
func isDNSName(host string) bool {
	return len(validation.IsDNS1123Subdomain(host)) == 0 && host[strings.LastIndexByte(host, '.')+1] > '9'
}

func (in *ingress) visit(ctx context.Context, host string, authorities *x509.CertPool, read func(*Conn) *Failure) *Failure {
	base := &url.URL{Scheme: "https", Host: net.JoinHostPort(host, routePort)}
	proxy, err := in.chooseProxy(base)
	if err != nil {
		return &Failure{Reason: ProxyFailure, Detail: "HTTPS_PROXY is not a URL"}
	}
	pool := newTransport(&tls.Config{MinVersion: tls.VersionTLS12, ServerName: host, RootCAs: authorities}, proxy)
	pool.ForceAttemptHTTP2, pool.DisableKeepAlives = false, true
	if proxy == nil {
		pool.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return in.dialChecked(ctx, host) }
	} else if failure := in.checkForProxy(ctx, host); failure != nil {
		return failure
	}
	conn := &Conn{base: base, host: host, pool: pool}
	defer conn.Close()
	if conn.next, err = in.addToken(pool); err != nil {
		return &Failure{Reason: NoToken}
	}
	return read(conn)
}

func (in *ingress) chooseProxy(target *url.URL) (*url.URL, error) {
	if in.proxy != nil {
		return in.proxy(&http.Request{URL: target})
	}
	return httpproxy.FromEnvironment().ProxyFunc()(target)
}

// dialChecked dials the very addresses that it has checked, so that a second answer from DNS cannot differ.
func (in *ingress) dialChecked(ctx context.Context, host string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	addresses, err := in.lookUp(ctx, "ip", host)
	switch {
	case err != nil:
		return nil, err
	case len(addresses) == 0:
		return nil, &Failure{Reason: DNSFailure}
	case slices.ContainsFunc(addresses, isLocal) && !in.leadsToLocal(ctx, in.apiHost):
		return nil, localRoute()
	}
	for i, address := range addresses {
		patience := addressPatience
		if i == len(addresses)-1 {
			patience = Timeout
		}
		one, cancel := context.WithTimeout(ctx, patience)
		conn, err = in.dial(one, "tcp", net.JoinHostPort(address.Unmap().String(), routePort))
		if cancel(); err == nil || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}

// checkForProxy can only go by what the name means here. Behind a proxy, it may well mean nothing.
func (in *ingress) checkForProxy(ctx context.Context, host string) *Failure {
	if !in.leadsToLocal(ctx, in.apiHost) && in.leadsToLocal(ctx, host) {
		return localRoute()
	}
	return nil
}

func (in *ingress) leadsToLocal(ctx context.Context, host string) bool {
	// Many resolvers answer these with loopback unasked, and a proxy's may where ours does not.
	if strings.HasSuffix("."+host, ".localhost") {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, addressPatience)
	defer cancel()
	addresses, _ := in.lookUp(ctx, "ip", host) // A name that does not resolve leads nowhere.
	return slices.ContainsFunc(addresses, isLocal)
}

// isLocal includes 0.0.0.0 and ::, which a dial takes for loopback.
func isLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsLoopback() || address.IsLinkLocalUnicast() || address.IsUnspecified()
}

func localRoute() *Failure {
	return &Failure{Reason: InvalidValue, Detail: "the Route's host leads to a loopback or link-local address"}
}
