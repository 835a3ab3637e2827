package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Options configure [Run].
type Options struct {
	// BindAddress is the host:port that serves /mutate-pods over TLS.
	BindAddress string
	// CertDir holds tls.crt and tls.key, which are reloaded when they change.
	CertDir string
	// Metrics configure the server of /metrics.
	Metrics metricsserver.Options
	// HealthProbeBindAddress serves /healthz and /readyz. Empty or "0" turns it off.
	HealthProbeBindAddress string
	// ShutdownDelay is how long to keep serving after the context ends, so that API servers can
	// learn that this replica is going before their calls to it fail.
	ShutdownDelay time.Duration
}

// Run serves the webhook for the cluster behind config until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if options.ShutdownDelay < 0 {
		return fmt.Errorf("the shutdown delay must not be negative, but is %s", options.ShutdownDelay)
	}
	server, err := newServer(options)
	if err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		WebhookServer:          server,
		Metrics:                options.Metrics,
		HealthProbeBindAddress: options.HealthProbeBindAddress,
	})
	if err != nil {
		return fmt.Errorf("setting up the webhook: %w", err)
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("setting up the API client: %w", err)
	}

	handler := newHandler(client, mgr.GetEventRecorder("spokewatch.io/spoke"))
	for _, collector := range handler.metrics.collectors() {
		if err := ctrlmetrics.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering metrics: %w", err)
		}
		defer ctrlmetrics.Registry.Unregister(collector)
	}
	mgr.GetWebhookServer().Register("/mutate-pods", &admission.Webhook{Handler: handler})
	if err := errors.Join(
		mgr.Add(manager.RunnableFunc(handler.watches.run)),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("server", server.StartedChecker()),
		mgr.AddReadyzCheck("watches", func(*http.Request) error { return handler.watches.checkSynced() }),
		mgr.AddReadyzCheck("shutdown", func(*http.Request) error { return ctx.Err() }),
	); err != nil {
		return fmt.Errorf("setting up the webhook: %w", err)
	}

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(options.ShutdownDelay, stop) })()
	return mgr.Start(serving)
}

func newServer(options Options) (ctrlwebhook.Server, error) {
	host, portText, err := net.SplitHostPort(options.BindAddress)
	if err != nil {
		return nil, fmt.Errorf("the webhook bind address must be host:port or :port: %w", err)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("the webhook bind address %q needs a port from 1 to 65535", options.BindAddress)
	}
	// The server would find this out too, but only once everything else has started.
	if _, err := tls.LoadX509KeyPair(filepath.Join(options.CertDir, "tls.crt"), filepath.Join(options.CertDir, "tls.key")); err != nil {
		return nil, fmt.Errorf("loading tls.crt and tls.key from the certificate directory %q: %w", options.CertDir, err)
	}
	return ctrlwebhook.NewServer(ctrlwebhook.Options{
		Host:    host,
		Port:    int(port),
		CertDir: options.CertDir,
		// Any pod can reach this port, and HTTP/2 stream resets are a cheap way to load a server.
		TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }},
	}), nil
}
