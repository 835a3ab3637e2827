package scheduling

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"sync/atomic"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

// WebhookName is the name of config/spoke's namespace, and of each object that it installs.
const WebhookName = "spokewatch-spoke"

// Webhook stands in for the webhook's Service: it hands requests to the replicas in turn.
type Webhook struct {
	Replicas []*Replica
	// CertDir holds the certificate of the Service and of Replicas.
	CertDir string
	// Down makes every call fail, as if no replica were running.
	Down atomic.Bool

	kubeconfig string
	args       []string
	calls      atomic.Uint64
}

func (c *Cluster) startWebhook(ctx context.Context, replicas int) (err error) {
	if _, err := c.Kubectl(ctx, "apply", "-k", program.InRepo("config", "spoke")); err != nil {
		return err
	}
	var deployment appsv1.Deployment
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: WebhookName, Name: WebhookName}, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	w := &Webhook{CertDir: filepath.Join(c.Dir, "webhook"), args: pod.Containers[0].Args}
	c.Webhook = w
	if w.kubeconfig, err = c.ServiceAccountKubeconfig(ctx, WebhookName, pod.ServiceAccountName); err != nil {
		return err
	}
	caBundle, err := WriteCertificate(w.CertDir)
	if err != nil {
		return err
	}
	for range replicas {
		replica, err := w.StartReplica(ctx, w.CertDir)
		if err != nil {
			return err
		}
		w.Replicas = append(w.Replicas, replica)
		c.stops = append(c.stops, replica.Stop)
	}
	service, err := w.startService()
	if err != nil {
		return err
	}
	c.stops = append(c.stops, func() error { service.Close(); return nil })
	return c.routeWebhookTo(ctx, service.URL, caBundle)
}

func (w *Webhook) startService() (*httptest.Server, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(w.CertDir, "tls.crt"), filepath.Join(w.CertDir, "tls.key"))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Transport: w.Replicas[0].HTTP.Transport,
		ErrorLog:  quiet,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme = "https"
			request.Out.URL.Host = w.Replicas[w.calls.Add(1)%uint64(len(w.Replicas))].Address
		},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if w.Down.Load() {
			http.Error(response, "no endpoints available", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(response, request)
	}))
	server.Config.ErrorLog = quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	return server, nil
}

// routeWebhookTo changes nothing in the shipped configuration but the address and its trust.
func (c *Cluster) routeWebhookTo(ctx context.Context, url string, caBundle []byte) error {
	var configuration admissionregistrationv1.MutatingWebhookConfiguration
	if err := c.Client.Get(ctx, client.ObjectKey{Name: WebhookName}, &configuration); err != nil {
		return err
	}
	for i := range configuration.Webhooks {
		config := &configuration.Webhooks[i].ClientConfig
		*config = admissionregistrationv1.WebhookClientConfig{URL: new(url + *config.Service.Path), CABundle: caBundle}
	}
	if err := c.Client.Update(ctx, &configuration); err != nil {
		return err
	}
	if err := c.createProbeNamespace(ctx); err != nil {
		return err
	}
	return poll(ctx, func() error {
		pod := NewPod(probeNamespace)
		if err := c.Client.Create(ctx, pod, client.DryRunAll); err != nil || pod.Spec.Affinity != nil {
			return err
		}
		return errors.New("the API server does not call the webhook")
	})
}

// WriteCertificate puts a new tls.crt and tls.key for loopback into dir, and returns the CA bundle.
func WriteCertificate(dir string) (caBundle []byte, err error) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	return certificate, errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600),
	)
}

// ClientTrusting returns an HTTP client that trusts only the certificate that is now in dir.
func ClientTrusting(dir string) (*http.Client, error) {
	bundle, err := os.ReadFile(filepath.Join(dir, "tls.crt"))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32}}, nil
}
