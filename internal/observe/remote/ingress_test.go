package remote

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

var errNoNetwork = errors.New("this test has no network")

// offline gives a connection names that resolve as told, and a dial that opens no socket. It returns what was dialled.
func offline(conn *Conn, names map[string]string) *[]string {
	dialled := new([]string)
	conn.ingress.proxy = http.ProxyURL(nil)
	conn.ingress.lookUp = func(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
		for _, address := range strings.Fields(names[host]) {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
	conn.ingress.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialled = append(*dialled, address)
		return nil, errNoNetwork
	}
	return dialled
}

func tokenConn() *Conn {
	return &Conn{ingress: (&Endpoint{server: &url.URL{Host: "api.test:6443"}, token: "the-token"}).ingress()}
}

func getAnything(ctx context.Context) func(*Conn) *Failure {
	return func(at *Conn) *Failure {
		_, failure := Get[named](ctx, at, Request{Path: "/fixed"})
		return failure
	}
}

func TestARoutesHostMustBeADNSName(t *testing.T) {
	for _, host := range []string{"", "192.0.2.1", "127.1", "2130706433", "0x7f000001", "[2001:db8::1]", "a.test:8443", "a.test/path", "user@a.test", "a.test.", "*.test", "a b"} {
		failure := tokenConn().AtRoute(t.Context(), Route{Host: host}, func(*Conn) *Failure { return nil })
		if reasonOf(failure) != InvalidValue {
			t.Errorf("%q gives %v", host, failure)
		}
	}
}

func TestARouteIsLocalOnlyIfTheAPIIs(t *testing.T) {
	for _, test := range []struct {
		api, route string
		dialled    []string
	}{
		{"192.0.2.1", "2001:db8::2 192.0.2.2", []string{"[2001:db8::2]:443", "192.0.2.2:443"}},
		{"192.0.2.1", "10.0.0.2", []string{"10.0.0.2:443"}},
		{"127.0.0.1", "127.0.0.2", []string{"127.0.0.2:443"}},
		{"192.0.2.1", "127.0.0.2", nil},
		{"192.0.2.1", "192.0.2.2 ::1", nil},
		{"192.0.2.1", "::ffff:127.0.0.1", nil},
		{"192.0.2.1", "0.0.0.0", nil},
		{"192.0.2.1", "::", nil},
		{"192.0.2.1", "169.254.7.7", nil},
		{"192.0.2.1", "fe80::1%eth0", nil},
		{"", "127.0.0.1", nil},
	} {
		conn, route := tokenConn(), Route{Host: "Route.test"}
		dialled := offline(conn, map[string]string{"api.test": test.api, "route.test": test.route})
		failure := conn.AtRoute(t.Context(), route, getAnything(t.Context()))
		if refused := reasonOf(failure) == InvalidValue; refused != (test.dialled == nil) || !slices.Equal(*dialled, test.dialled) {
			t.Errorf("%+v: dialled %q, and got %v", test, *dialled, failure)
		}
		conn.ingress.proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
		if failure := conn.AtRoute(t.Context(), route, func(*Conn) *Failure { return nil }); (failure != nil) != (test.dialled == nil) {
			t.Errorf("%+v: got %v behind a proxy", test, failure)
		}
	}
}

func TestAProxyIsNotAskedForItsOwnLoopback(t *testing.T) {
	for host, refused := range map[string]bool{"localhost": true, "a.LocalHost": true, "notlocalhost": false, "only-the-proxy-knows.test": false} {
		conn := tokenConn()
		offline(conn, nil)
		conn.ingress.proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
		if failure := conn.AtRoute(t.Context(), Route{Host: host}, func(*Conn) *Failure { return nil }); (failure != nil) != refused {
			t.Errorf("%s gives %v", host, failure)
		}
	}
}

func TestARouteIsShownTheTokenAndNothingElse(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-token" || r.Header.Get("Impersonate-User") != "" || r.Host != "example.com" || r.URL.Path != "/fixed" || !r.Close {
			t.Errorf("got %+v", r)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	route := Route{Host: "example.com", Authorities: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
	own, err := Trusted(&rest.Config{Host: "https://api.test", BearerToken: "the-token", Impersonate: rest.ImpersonationConfig{UserName: "other"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, conn := range []*Conn{tokenConn(), own} {
		offline(conn, map[string]string{route.Host: "192.0.2.2"})
		conn.ingress.dial = func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", server.Listener.Addr().String())
		}
		if failure := conn.AtRoute(t.Context(), route, getAnything(t.Context())); failure != nil {
			t.Error(failure)
		}
	}
	password, err := Trusted(&rest.Config{Host: "https://api.test", Username: "me", Password: "secret"})
	if err != nil || reasonOf(password.AtRoute(t.Context(), route, func(*Conn) *Failure { return nil })) != NoToken {
		t.Errorf("a password would be sent, or: %v", err)
	}
}
