package controller

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/census"
	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/relist"
)

const (
	name = "spokewatch"
	// Workers wait only for the hub. At the default write rate, some of this many are free even if
	// every patch hangs in an admission webhook until it times out.
	workers = 320
	// farewell is how long an agent that is stopping may take to publish what it has read. A pod has 30 s.
	farewell = 10 * time.Second
)

// Options configure the Agent.
type Options struct {
	// Scope is the clusters that this agent owns.
	Scope  lease.Scope
	Secret cluster.SecretName
	Mirror bool
	// NoHive is true if the hub had no ClusterDeployment CRD when the agent started.
	NoHive bool
	Policy checks.Policy

	// Grace is how long a failure must last to count, and Refresh the longest time between reads of what is not watched.
	Grace, Refresh time.Duration
	// DialQPS is how many dials may start each second.
	DialQPS  float64
	Endpoint remote.Options
	Writes   publish.Options
	// Relist makes the cache's informers.
	Relist *relist.Group

	PerClusterMetrics bool
	Registry          prometheus.Registerer
}

func (o *Options) watchesManagedClusters() bool { return o.Mirror || o.Scope.ManagedClusters }

// Clients are the agent's ways to the hub and the spokes.
type Clients struct {
	// Cache is read first. Hub is the API server itself, for when the cache is in doubt.
	Cache, Hub client.Reader
	Patcher    publish.Patcher
	Inputs     inputs.Hub
	Recorder   events.EventRecorder
	// Rivals lists the other agents that hold a Lease. It is nil for an agent that takes none.
	Rivals func(context.Context) []lease.Lease
	Dial   func(context.Context, *remote.Endpoint) (*remote.Conn, *remote.Failure)
}

// Agent follows the clusters of one scope.
type Agent struct {
	options Options
	clients Clients
	// hasHive is true once ClusterDeployments are watched.
	hasHive atomic.Bool

	controller controller.Controller
	queue      priorityqueue.PriorityQueue[reconcile.Request]
	inputs     *inputs.Reader
	dials      *pace.Turnstile
	writer     *publish.Writer
	census     *census.Census
	metrics    metrics

	entries entries
	doubts  doubts
	// reading is the context of every link, and links counts those that have not ended.
	reading  context.Context
	links    atomic.Int64
	stopping atomic.Bool
}

// New returns an Agent that does nothing until Start.
func New(clients Clients, options Options) (*Agent, error) {
	options.Writes.Kinds = []string{hive.Kind.Kind, ocm.Kind.Kind}
	a := &Agent{
		options: options, clients: clients,
		queue:   priorityqueue.New[reconcile.Request](name),
		inputs:  &inputs.Reader{Hub: clients.Inputs, Endpoint: options.Endpoint, Grace: options.Grace},
		dials:   pace.NewTurnstile(options.DialQPS, max(1, int(options.DialQPS/5))),
		writer:  publish.NewWriter(clients.Patcher, options.Writes),
		census:  census.New(options.PerClusterMetrics),
		entries: entries{byName: map[types.NamespacedName]*entry{}},
	}
	a.hasHive.Store(!options.NoHive)
	a.metrics = newMetrics(a.dials)
	for _, collector := range slices.Concat(a.metrics.collectors(), a.writer.Collectors(), []prometheus.Collector{a.census}) {
		if err := options.Registry.Register(collector); err != nil {
			return nil, fmt.Errorf("registering metrics: %w", err)
		}
	}
	var err error
	a.controller, err = controller.NewUnmanaged(name, controller.Options{
		Reconciler: a, MaxConcurrentReconciles: workers, SkipNameValidation: new(true), Logger: log.Log,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return a.queue },
	})
	if err != nil {
		return nil, fmt.Errorf("creating the controller: %w", err)
	}
	return a, nil
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func priorityOf(lane pace.Lane) int { return int(pace.Normal - lane) }

// Enqueue asks for a reconcile. It does not block.
func (a *Agent) Enqueue(name types.NamespacedName, lane pace.Lane) {
	if a.options.Scope.Owns(name) {
		a.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorityOf(lane))}, reconcile.Request{NamespacedName: name})
	}
}

// Start works until ctx ends. It then stops reading, and takes a little longer to publish any bad news.
func (a *Agent) Start(ctx context.Context) error {
	a.reading = ctx
	if err := a.takeStock(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("listing the clusters: %w", err)
	}
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		defer stop()
		a.stopping.Store(true)
		for _, name := range a.entries.owing() {
			a.Enqueue(name, pace.Closing)
		}
		_ = wait.PollUntilContextTimeout(working, 20*time.Millisecond, farewell, true, func(context.Context) (bool, error) { // It ends either way.
			return a.links.Load() == 0 && len(a.entries.owing()) == 0, nil
		})
	})()
	return a.controller.Start(working)
}

// takeStock notes the clusters that are there at the start. The agent does not answer for any of them yet.
func (a *Agent) takeStock(ctx context.Context) error {
	names, err := a.listNames(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		f, err := a.read(ctx, name, a.clients.Cache)
		if err != nil {
			return err
		}
		if f.cluster != nil {
			a.entries.put(name, &entry{startUp: true})
			a.doubts.note(name, &f.cluster.Object, true, f.mirror, true)
		}
		a.Enqueue(name, pace.Bulk)
	}
	a.doubts.listed.Store(true)
	return nil
}
