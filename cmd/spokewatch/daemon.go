package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// connectionFlags choose the API server that a long-running command talks to.
type connectionFlags struct {
	kubeconfig string
	context    string
}

func (f *connectionFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to a kubeconfig. Defaults to $KUBECONFIG, ~/.kube/config, then the pod's service account.")
	flags.StringVar(&f.context, "context", "", "The kubeconfig context to use.")
}

func (f *connectionFlags) restConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, noClusterError(loader, f.context, "pass --kubeconfig, set KUBECONFIG, or run in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.UserAgent = "spokewatch/" + buildVersion()
	// The daemons pace their own writes; a client-side limit would also hold up lease renewals.
	config.QPS = -1
	return config, nil
}

// daemonFlags are the flags that the servers share.
type daemonFlags struct {
	connectionFlags
	metricsAddress string
	metricsSecure  bool
	metricsCertDir string
	healthAddress  string
	logFormat      string
	logLevel       string
}

func (f *daemonFlags) bind(flags *pflag.FlagSet) {
	f.connectionFlags.bind(flags)
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", "Address that serves /metrics; 0 turns it off.")
	flags.BoolVar(&f.metricsSecure, "metrics-secure", false, "Serve metrics over TLS, and only to callers whom RBAC allows to get /metrics.")
	flags.StringVar(&f.metricsCertDir, "metrics-cert-dir", "", "Directory with tls.crt and tls.key for --metrics-secure. Until they are there, the certificate is self-signed.")
	flags.StringVar(&f.healthAddress, "health-probe-bind-address", ":8081", "Address that serves /healthz and /readyz; 0 turns it off.")
	flags.StringVar(&f.logFormat, "log-format", "json", "Log format: json or text.")
	flags.StringVar(&f.logLevel, "log-level", "info", "Least severe level to log: debug, info or error.")
}

// setUp routes every library's logging to standard error and loads the API server's address.
func (f *daemonFlags) setUp() (*rest.Config, error) {
	// Debug stops at verbosity 2: client-go logs response bodies, Secrets included, at 8.
	level, known := map[string]slog.Level{"debug": -2, "info": slog.LevelInfo, "error": slog.LevelError}[f.logLevel]
	if !known {
		return nil, fmt.Errorf("--log-level must be debug, info or error, not %q", f.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler
	switch f.logFormat {
	case "json":
		handler = slog.NewJSONHandler(os.Stderr, options)
	case "text":
		handler = slog.NewTextHandler(os.Stderr, options)
	default:
		return nil, fmt.Errorf("--log-format must be json or text, not %q", f.logFormat)
	}
	slog.SetDefault(slog.New(handler))
	logger := logr.FromSlogHandler(handler)
	ctrllog.SetLogger(logger)
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true))
	return f.restConfig()
}

func (f *daemonFlags) metricsOptions() metricsserver.Options {
	options := metricsserver.Options{BindAddress: f.metricsAddress}
	if !f.metricsSecure {
		return options
	}
	options.SecureServing = true
	options.FilterProvider = filters.WithAuthenticationAndAuthorization
	// A scrape gains nothing from HTTP/2, whose stream resets are a cheap way to load a server.
	options.TLSOpts = []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }}
	if f.metricsCertDir != "" {
		certificates := &certificateDir{path: f.metricsCertDir}
		// This puts any problem with the files in the log at start-up. A handshake would meet the same error.
		_, _ = certificates.get(nil)
		options.TLSOpts = append(options.TLSOpts, func(c *tls.Config) { c.GetCertificate = certificates.get })
	}
	return options
}
