// Package fleet keeps one supervised connection, a Link, to each spoke. It knows nothing of Hive.
//
// A Link waits its turn to dial, follows the spoke until the connection fails, backs off, and
// starts again. It judges when trouble has lasted long enough to count. A Link is never
// reconfigured: a new endpoint or a forced read replaces it, so whatever an old connection still
// delivers lands where nobody looks.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/observe"
)

// Options tune every Link.
type Options struct {
	// DialQPS is how many dials may start each second.
	DialQPS float64
	// Busy reports that the process is short of CPU, which slows the dials. It may be nil.
	Busy func() bool
	// UnreachableAfter is how long transient trouble stays tentative.
	UnreachableAfter time.Duration
	// Refresh is the longest time between reads of what is not watched.
	Refresh time.Duration
	// Follow is observe.Follow, except in tests.
	Follow func(context.Context, *observe.Endpoint, observe.FollowOptions) observe.Condition
}

// Fleet is what the Links share.
type Fleet struct {
	ctx     context.Context
	options Options
	dials   *pace.Turnstile
	log     logr.Logger
	running sync.WaitGroup
	// sessions numbers the connections.
	sessions atomic.Uint64

	dialsTotal  prometheus.Counter
	connections prometheus.Gauge
}

// New returns a fleet whose Links all end with ctx.
func New(ctx context.Context, options Options) *Fleet {
	return &Fleet{
		ctx:     ctx,
		options: options,
		dials:   pace.NewTurnstile(options.DialQPS, max(1, int(options.DialQPS/5))).SlowedBy(options.Busy),
		log:     log.FromContext(ctx),
		dialsTotal: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_dials_total", Help: "Attempts to connect to a spoke.",
		}),
		connections: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "spokewatch_connections", Help: "Spokes that are connected and being read.",
		}),
	}
}

// Collectors returns the fleet's metrics.
func (f *Fleet) Collectors() []prometheus.Collector {
	return []prometheus.Collector{f.dialsTotal, f.connections, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spokewatch_dials_waiting", Help: "Spokes in line for the fleet-wide dial rate.",
	}, func() float64 { return float64(f.dials.Waiting()) })}
}

// Wait returns once every Link has closed its connection. End the fleet's context first.
func (f *Fleet) Wait() { f.running.Wait() }

// Request describes a new Link.
type Request struct {
	// Name and Cause are for the log: which cluster this is, and why it is dialled.
	Name, Cause string
	Endpoint    *observe.Endpoint
	// Lane is the first dial's.
	Lane pace.Lane
	// Forced makes the first outcome count at once, even if it is a transient failure.
	Forced bool
	// Replaces is closed, and hands on its clocks and any reading not yet taken, so that a new Link is no
	// new start. It may be nil.
	Replaces *Link
	// Notify is called whenever Snapshot has something new. It must not block.
	Notify func(pace.Lane)
}

// Connect starts a Link.
func (f *Fleet) Connect(request Request) *Link {
	ctx, cancel := context.WithCancelCause(f.ctx)
	link := &Link{
		fleet: f, name: request.Name, endpoint: request.Endpoint, notify: request.Notify, cancel: cancel, lane: request.Lane,
		trouble: trouble{grace: f.options.UnreachableAfter},
	}
	link.trouble.expires = time.Now().Add(max(maxFirstWait, link.trouble.proofLife()))
	if request.Forced {
		link.trouble.forcedAt = time.Now()
	}
	if old := request.Replaces; old != nil {
		old.Close(request.Cause)
		old.mu.Lock()
		link.trouble.since, link.trouble.expires = old.trouble.since, old.trouble.expires
		link.snapshot.Missed = old.missed()
		old.mu.Unlock()
	}
	// These outlive the call. If they held the request, each link would keep all those that it has replaced.
	notify, cause := request.Notify, request.Cause
	link.expiry = time.AfterFunc(time.Until(link.trouble.expires), func() { notify(pace.Closing) })
	f.running.Go(func() { link.supervise(ctx, cause) })
	return link
}
