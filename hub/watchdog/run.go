// Package watchdog marks a cluster stale when no hub agent has covered it for too long. An agent
// that has died cannot say so itself, and its last labels would keep a gate open for good.
//
// Three loops share a ledger. The first reads the agents' Leases often, and notes when each changes.
// The second sweeps: it lists the hub's clusters, and gives each a deadline from the Leases that
// cover it. The third takes the objects whose deadline has passed, reads each again, and patches it
// if it is still overdue.
//
// Nothing is watched or cached, so a hub that is restored from a backup needs no special care. Only
// metadata is read, so no cluster's spec can get in the way.
package watchdog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Options configure Run.
type Options struct {
	Metrics            metricsserver.Options
	HealthProbeAddress string

	LeaseNamespace string
	StaleAfter     time.Duration
	WriteQPS       float64
}

func (o Options) validate() error {
	switch {
	case len(validation.IsDNS1123Label(o.LeaseNamespace)) > 0:
		return fmt.Errorf("--lease-namespace %q is not the name of a namespace", o.LeaseNamespace)
	case o.StaleAfter < time.Second || o.StaleAfter > 24*time.Hour:
		return errors.New("--stale-after must be from 1s to 24h")
	case o.WriteQPS > 0 && o.WriteQPS <= math.MaxInt32:
		return nil
	default:
		return errors.New("--write-qps must be a number above 0")
	}
}

// Watch is the work of Run alone, with no server and no check at the start, on clients that the caller has made.
func Watch(ctx context.Context, leases LeaseLister, objects metadata.Interface, options Options) error {
	return newWatchdog(hubClient{leases, objects}, options).Start(ctx)
}

// Run works until ctx ends. It fails if it cannot read the hub at first, and rides out any later outage.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	client, err := newHubClient(config, options.LeaseNamespace)
	if err != nil {
		return fmt.Errorf("creating a client for the hub: %w", err)
	}
	w := newWatchdog(client, options)
	if err := w.readOnce(ctx); err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{Metrics: options.Metrics, HealthProbeBindAddress: options.HealthProbeAddress})
	if err == nil {
		err = errors.Join(
			w.registerMetrics(ctrlmetrics.Registry),
			mgr.AddHealthzCheck("alive", healthz.Ping),
			// The probes are served only once the first read has succeeded.
			mgr.AddReadyzCheck("started", healthz.Ping),
			mgr.Add(w),
		)
	}
	if err != nil {
		return fmt.Errorf("setting up the watchdog: %w", err)
	}
	log.FromContext(ctx).Info("Starting the watchdog", "leaseNamespace", options.LeaseNamespace, "staleAfter", options.StaleAfter.String())
	return mgr.Start(ctx)
}
