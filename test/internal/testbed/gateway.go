package testbed

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Gateway stands between an agent and the real hub, to make the hub misbehave.
type Gateway struct {
	// Kubeconfig is the path of a kubeconfig with the agent's rights that goes through the gateway.
	Kubeconfig string

	server    *httptest.Server
	intercept atomic.Pointer[Interceptor]
}

// Interceptor reports whether it has answered a request in the hub's place.
type Interceptor func(http.ResponseWriter, *http.Request) bool

// StartGateway passes everything on until Intercept is called.
func (h *Hub) StartGateway() (*Gateway, error) {
	target, err := url.Parse(h.Config.Host)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	if proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(h.Config)); err != nil {
		return nil, err
	}
	config, err := clientcmd.LoadFromFile(h.AgentKubeconfig)
	if err != nil {
		return nil, err
	}
	g := &Gateway{}
	g.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := g.intercept.Load(); intercept == nil || *intercept == nil || !(*intercept)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	g.server.EnableHTTP2, g.server.Config.ErrorLog = true, proxy.ErrorLog
	g.server.StartTLS()
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = g.server.URL, CertificatePEM(g.server)
	}
	g.Kubeconfig = filepath.Join(h.Dir, "gateway-"+url.PathEscape(g.server.Listener.Addr().String())+".kubeconfig")
	return g, clientcmd.WriteToFile(*config, g.Kubeconfig)
}

// Intercept replaces the interceptor. With nil, everything is passed on.
func (g *Gateway) Intercept(intercept Interceptor) { g.intercept.Store(&intercept) }

// Stop closes the gateway and its connections.
func (g *Gateway) Stop() {
	g.server.CloseClientConnections()
	g.server.Close()
}

// TooManyRequests answers as a hub does when its priority and fairness queues are full.
func TooManyRequests(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
}

// CertificatePEM is the CA bundle for a test server.
func CertificatePEM(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}
