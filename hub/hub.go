// Package hub runs the agent that labels a Hive hub's ClusterDeployments with what their spokes report.
package hub

import (
	"context"
	"errors"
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

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/controller"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/relist"
)

// Run labels clusters until ctx ends or the Lease is lost. It registers its metrics with
// controller-runtime's registry, so a process can call it only once.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	owned, err := lease.ParseScope(options.Namespace, options.Selector, options.Shard)
	if err := errors.Join(err, options.validate()); err != nil {
		return err
	}
	owned.ManagedClusters, owned.NoMirror = options.ManagedClusters, !options.ManagedClusters && !options.MirrorManagedClusters
	hasHive, err := checkHub(ctx, config, options)
	if err != nil {
		return err
	}
	control := controller.Options{
		Scope:             owned,
		Secret:            cluster.SecretName(options.CredentialsSecret),
		Mirror:            options.MirrorManagedClusters,
		NoHive:            !hasHive,
		Policy:            observe.Policy{Accept: options.Accept, Settle: options.Settle, Grace: options.UnreachableAfter},
		Endpoint:          observe.EndpointOptions{AllowInsecureTLS: options.AllowInsecureTLS, AllowProxyURL: options.AllowProxyURL},
		Writes:            publish.Options{QPS: options.WriteQPS, Interval: options.ClusterWriteInterval, DryRun: options.DryRun},
		Relist:            relist.NewGroup(),
		PerClusterMetrics: options.PerClusterMetrics,
		Registry:          ctrlmetrics.Registry,
	}
	mgr, lock, err := newManager(config, options, owned, control.CacheOptions())
	if err != nil {
		return err
	}
	if lock != nil {
		control.Writes.HeldUntil = lock.HeldUntil
		if err := mgr.Add(warnOfOverlaps(lock, owned)); err != nil {
			return fmt.Errorf("setting up the agent: %w", err)
		}
	}

	fleetCtx, disconnect := context.WithCancel(ctx)
	links := fleet.New(fleetCtx, fleet.Options{
		DialQPS: options.DialQPS, Busy: pace.ProcessIsBusy,
		UnreachableAfter: options.UnreachableAfter, Refresh: options.RefreshInterval, Follow: observe.Follow,
	})
	defer disconnect()
	if err := controller.Add(ctx, mgr, links, control); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Starting the hub agent", "namespace", options.Namespace, "selector", options.Selector, "shard", owned.ShardLabel(), "dryRun", options.DryRun)
	if err := mgr.Start(ctx); err != nil {
		// Workers may still be running, as when the Lease is lost; the caller must exit at once.
		return err
	}
	disconnect()
	links.Wait()
	return nil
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
