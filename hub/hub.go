// Package hub runs the agent that labels a Hive hub's ClusterDeployments with what their spokes report.
package hub

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/spokewatch/spokewatch/hub/internal/controller"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/internal/lease"
)

// Run labels clusters until ctx ends or the Lease is lost. It registers its metrics with
// controller-runtime's registry, so a process can call it only once.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	control, err := options.Controller()
	if err != nil {
		return err
	}
	hasHive, err := checkHub(ctx, config, options)
	if err != nil {
		return err
	}
	owned := control.Scope
	control.NoHive, control.Registry = !hasHive, ctrlmetrics.Registry
	mgr, lock, err := newManager(config, options, owned, control.CacheOptions())
	if err != nil {
		return err
	}
	var listRivals func(context.Context) []lease.Lease
	if lock != nil {
		others := &rivals{lock: lock, owned: owned}
		control.Writes.HeldUntil, listRivals = lock.HeldUntil, others.list
		if err := mgr.Add(others); err != nil {
			return fmt.Errorf("setting up the agent: %w", err)
		}
	}
	agent, err := controller.Add(ctx, mgr, listRivals, control)
	if err != nil {
		return err
	}
	if lock != nil {
		lock.Unvouched = agent.Unvouched
	}
	log.FromContext(ctx).Info("Starting the hub agent", "namespace", options.Namespace, "selector", options.Selector, "shard", owned.ShardLabel(), "dryRun", options.DryRun)
	// After an error workers may still be running, as when the Lease is lost, so the caller must exit at once.
	return mgr.Start(ctx)
}

// newManager also returns the lock of the Lease, which is nil for an agent that takes none.
func newManager(config *rest.Config, options Options, owned lease.Scope, cached cache.Options) (manager.Manager, *lease.Lock, error) {
	scheme := runtime.NewScheme()
	hive.AddToScheme(scheme)
	ocm.AddToScheme(scheme)
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, nil, fmt.Errorf("building the scheme: %w", err)
	}
	renewDeadline := options.LeaseDuration * 3 / 4
	var lock *lease.Lock
	// A dry run that held the Lease would keep the real agent from working.
	if options.LeaderElect && !options.DryRun {
		var err error
		if lock, err = lease.NewLock(config, options.LeaderElectionNamespace, owned, renewDeadline); err != nil {
			return nil, nil, err
		}
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:                 scheme,
		Cache:                  cached,
		Metrics:                options.Metrics,
		HealthProbeBindAddress: options.HealthProbeAddress,
		PprofBindAddress:       options.PprofAddress,

		LeaderElection:                      lock != nil,
		LeaderElectionResourceLockInterface: lock,
		// With a lock of our own, the ID only labels the leader election metrics.
		LeaderElectionID:              owned.LeaseName(),
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaseDuration,
		RenewDeadline:                 &renewDeadline,
		RetryPeriod:                   new(min(options.LeaseDuration/20, 3*time.Second)),
	})
	if err != nil {
		return nil, nil, fmt.Errorf("setting up the agent: %w", err)
	}
	if lock != nil {
		lock.LockConfig.EventRecorder = mgr.GetEventRecorderFor(lock.Identity()) //nolint:staticcheck // client-go's lock takes only the old recorder.
	}
	return mgr, lock, mgr.AddHealthzCheck("alive", healthz.Ping)
}
