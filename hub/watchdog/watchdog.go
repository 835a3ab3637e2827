package watchdog

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// maxUnderWay keeps the writes going while a few sit in a slow admission webhook.
const maxUnderWay = 16

type watchdog struct {
	hub     hub
	options Options
	ledger  *ledger
	metrics metrics
	// tick is the time between two reads of the Leases, and between two looks for overdue objects.
	tick time.Duration

	leasesFailing, sweepFailing atomic.Bool
	// ignoringManagedClusters is only used by the sweep.
	ignoringManagedClusters bool
}

func newWatchdog(h hub, options Options) *watchdog {
	return &watchdog{hub: h, options: options, ledger: newLedger(options.StaleAfter), metrics: newMetrics(), tick: min(options.StaleAfter/20, time.Second)}
}

// readOnce turns a wrong address or a missing permission into an error at start-up.
func (w *watchdog) readOnce(ctx context.Context) error {
	err := w.readLeases(ctx)
	if err == nil {
		err = w.sweep(ctx)
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the watchdog lacks a permission that the manifests in config/ grant: %w", err)
	}
	return err
}

// Start runs the three loops until ctx ends.
func (w *watchdog) Start(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { repeat(ctx, w.tick, &w.leasesFailing, w.readLeases) })
	loops.Go(func() { repeat(ctx, w.options.StaleAfter/10, &w.sweepFailing, w.sweep) })
	loops.Go(func() { w.markOverdue(ctx) })
	loops.Wait()
	return nil
}

// repeat logs only the first failure in a row, and the recovery.
func repeat(ctx context.Context, pause time.Duration, failing *atomic.Bool, read func(context.Context) error) {
	_ = wait.PollUntilContextCancel(ctx, pause, false, func(ctx context.Context) (bool, error) { // It ends only with ctx.
		err := read(ctx)
		switch wasFailing := failing.Swap(err != nil); {
		case err != nil && !wasFailing && ctx.Err() == nil:
			log.FromContext(ctx).Error(err, "Cannot read the hub, and will keep trying")
		case err == nil && wasFailing:
			log.FromContext(ctx).Info("The hub answers again")
		}
		return false, nil
	})
}

func (w *watchdog) readLeases(ctx context.Context) error {
	leases, err := w.hub.leases(ctx)
	w.ledger.noteLeases(leases, err)
	if err != nil {
		return fmt.Errorf("listing the Leases in namespace %s: %w", w.options.LeaseNamespace, err)
	}
	return nil
}

func (w *watchdog) sweep(ctx context.Context) error {
	complete := w.ledger.beginSweep()
	// A kind whose CRD is not installed has no objects.
	if err := w.sweepKind(ctx, clusterDeployment); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	// The manifests grant the right to ManagedClusters only where the agent labels them.
	err := w.sweepKind(ctx, managedCluster)
	ignore := apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
	if err != nil && !ignore {
		return err
	}
	if ignore && !w.ignoringManagedClusters {
		log.FromContext(ctx).Info("Leaving ManagedClusters alone; if the agent labels them, let the watchdog get, list and patch them", "cause", err.Error())
	}
	w.ignoringManagedClusters = ignore
	complete()
	return nil
}

func (w *watchdog) sweepKind(ctx context.Context, k kind) error {
	stale := 0
	err := w.hub.list(ctx, k, func(object *metav1.ObjectMeta) {
		w.ledger.note(refOf(k, object), object)
		// Nobody has to vouch for another product than OpenShift.
		if stateOf(object) == report.Stale && (k != managedCluster || pairing.MayBeOpenShift(object.Labels)) {
			stale++
		}
	})
	if err == nil || apierrors.IsNotFound(err) {
		w.metrics.stale.WithLabelValues(string(k)).Set(float64(stale))
	}
	if err != nil {
		return fmt.Errorf("listing the %ss: %w", k, err)
	}
	return nil
}

// markOverdue takes a second's worth of writes at a time, so that a gate which becomes overdue
// during a long run of writes does not wait for the end of it.
func (w *watchdog) markOverdue(ctx context.Context) {
	limiter, batch := rate.NewLimiter(rate.Limit(w.options.WriteQPS), 1), max(1, int(w.options.WriteQPS))
	var writes errgroup.Group
	writes.SetLimit(maxUnderWay)
	_ = wait.PollUntilContextCancel(ctx, w.tick, true, func(ctx context.Context) (bool, error) { // It ends only with ctx.
		for due := w.ledger.take(batch); len(due) > 0; due = w.ledger.take(batch) {
			for _, object := range due {
				if err := limiter.Wait(ctx); err != nil {
					return false, err
				}
				writes.Go(func() error {
					w.ledger.settle(object, w.mark(ctx, object))
					return nil
				})
			}
		}
		return false, nil
	})
	_ = writes.Wait() // None of them returns an error.
}

func (w *watchdog) mark(ctx context.Context, object ref) outcome {
	var result outcome
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		result, err = w.tryToMark(ctx, object)
		return err
	})
	if err != nil && ctx.Err() == nil {
		w.metrics.writes.WithLabelValues(string(object.kind), "error").Inc()
		log.FromContext(ctx).Error(err, "Cannot mark the cluster stale, and will try again", "kind", object.kind, "cluster", object.cluster().String())
	}
	return result
}

// tryToMark decides from live reads, because the last sweep may be old, and an agent may have started since.
func (w *watchdog) tryToMark(ctx context.Context, object ref) (outcome, error) {
	meta, err := w.getIfExists(ctx, object)
	if err != nil {
		return failed, err
	}
	if meta == nil || !needsMark(meta) {
		return closed, nil
	}
	primary, labels := object, meta.Labels
	if object.kind == managedCluster {
		paired := ref{clusterDeployment, object.cluster()}
		deployment, err := w.getIfExists(ctx, paired)
		if err != nil {
			return failed, err
		}
		if deployment != nil {
			primary, labels = paired, deployment.Labels
		}
	}
	if !w.ledger.confirm(object, primary, labels) {
		return reprieved, nil
	}

	annotation := staleReport(meta.Annotations[wellknown.AnnotationReport], w.options, time.Now())
	err = w.patch(ctx, object, meta, annotation)
	if annotation != "" && apierrors.IsInvalid(err) {
		// Other annotations may have left no room for a longer report. The label matters more.
		err = w.patch(ctx, object, meta, "")
	}
	if err != nil {
		return failed, err
	}
	w.metrics.writes.WithLabelValues(string(object.kind), "ok").Inc()
	log.FromContext(ctx).Info("Marked the cluster stale", "kind", object.kind, "cluster", object.cluster().String())
	return closed, nil
}

// getIfExists returns nil for an object that does not exist.
func (w *watchdog) getIfExists(ctx context.Context, object ref) (*metav1.ObjectMeta, error) {
	meta, err := w.hub.get(ctx, object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return meta, err
}

func (w *watchdog) patch(ctx context.Context, object ref, meta *metav1.ObjectMeta, annotation string) error {
	body, err := stalePatch(meta, annotation)
	if err != nil {
		return fmt.Errorf("encoding the patch: %w", err)
	}
	return w.hub.patch(ctx, object, body)
}
