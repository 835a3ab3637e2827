package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/census"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
)

const (
	name = "spokewatch"
	// Workers wait only for the hub. At the default write rate, some of this many are free even if
	// every patch hangs in an admission webhook until it times out.
	workers = 320
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Add registers the controller with a manager whose cache was built from CacheOptions, and adds its readiness check.
func Add(ctx context.Context, mgr manager.Manager, links *fleet.Fleet, options Options) error {
	core, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("creating a client: %w", err)
	}
	options.Writes.Kinds = []string{hive.Kind.Kind, ocm.Kind.Kind}
	var work *stoppableQueue
	r := &reconciler{
		options:  options,
		cache:    mgr.GetCache(),
		hub:      mgr.GetAPIReader(),
		fleet:    links,
		writer:   publish.NewWriter(mgr.GetClient(), options.Writes),
		recorder: mgr.GetEventRecorder(name),
		census:   census.New(options.PerClusterMetrics),
		metrics:  newMetrics(),
		enqueue: func(key types.NamespacedName, lane pace.Lane) {
			if options.Scope.Owns(key) {
				work.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorityOf(lane))}, reconcile.Request{NamespacedName: key})
			}
		},
	}
	own := append(r.metrics.collectors(), r.census)
	for _, collector := range slices.Concat(own, r.writer.Collectors(), links.Collectors()) {
		if err := options.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering metrics: %w", err)
		}
	}
	ctrl, err := controller.New(name, mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
			work = newQueue(name, limiter)
			return work
		},
	})
	if err != nil {
		return fmt.Errorf("creating the controller: %w", err)
	}
	w := &watches{reconciler: r, informers: mgr.GetCache(), controller: ctrl}
	r.inputs = &inputs.Reader{
		Hub: core.RESTClient(), CachedVersion: w.cachedVersion, Endpoint: options.Endpoint, Grace: options.Policy.Grace,
		Reads: pace.NewSlots(8, 250*time.Millisecond),
	}
	if err := w.start(ctx); err != nil {
		return fmt.Errorf("watching the hub: %w", err)
	}
	return mgr.AddReadyzCheck("cache", w.ready)
}
