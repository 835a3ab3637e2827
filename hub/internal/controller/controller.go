// Package controller keeps each ClusterDeployment's labels and report in step with its spoke.
//
// A reconcile never calls a spoke. It makes sure that the right fleet.Link is running, takes that
// link's snapshot, decides the next report from the snapshot and the last report, and sends the
// difference as one paced metadata patch. Whatever waits for a rate limit is requeued, so a worker
// waits only for the hub.
package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/target"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke"
)

// Options configure the controller.
type Options struct {
	// Owns reports whether a cluster belongs to this agent's shard.
	Owns                 func(types.NamespacedName) bool
	Endpoint             spoke.EndpointOptions
	WriteQPS             float64
	ClusterWriteInterval time.Duration
	DryRun               bool
	Mirror               bool
	PerClusterMetrics    bool
	Registry             prometheus.Registerer
}

type reconciler struct {
	options  Options
	cache    cache.Cache
	inputs   *inputs
	fleet    *fleet.Fleet
	writer   *writer
	recorder events.EventRecorder
	metrics  *metrics
	queue    *stoppableQueue

	mu       sync.Mutex
	clusters map[types.NamespacedName]*cluster
	// startUp holds the clusters of the initial list until their first reconcile.
	startUp map[types.UID]struct{}
}

// cluster is what the agent remembers of one ClusterDeployment. The queue gives it to one worker at a time.
type cluster struct {
	uid types.UID
	// enqueue asks for another reconcile.
	enqueue func(pace.Lane)
	// lane is Bulk for a cluster that was found at start-up, until its labels are first in step.
	lane pace.Lane

	kubeconfig fetched[target.Target]
	install    fetched[installPlan]
	link       *fleet.Link
	resync     resync
	hive       hiveAnnotation
	// known is the last report decided, written or not. It outlives an edit to the annotation.
	known string
	// newsAt is when the oldest change that is not yet written arrived from the spoke.
	newsAt, lastSnapshotAt time.Time

	writes, mirrorWrites writeState
	// summary is guarded by the reconciler's mutex.
	summary summary
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cd := &hivev1.ClusterDeployment{}
	err := r.cache.Get(ctx, request.NamespacedName, cd)
	if apierrors.IsNotFound(err) || err == nil && cd.DeletionTimestamp != nil {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading the ClusterDeployment: %w", err)
	}
	c := r.remember(request, cd)
	var again wakeUp
	// Until the cache shows our last write, it would only lead us to repeat it.
	if !c.writes.awaitsCache(cd, &again) {
		err = r.reconcile(ctx, c, cd, &again)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// An explicit priority, or a cluster from the initial list would keep its low one for good.
	return reconcile.Result{RequeueAfter: again.delay, Priority: new(priorityOf(pace.Normal))}, nil
}

func (r *reconciler) reconcile(ctx context.Context, c *cluster, cd *hivev1.ClusterDeployment, again *wakeUp) error {
	force := c.resync.begin(cd, again)
	if force {
		r.metrics.resyncs.Inc()
	}
	seen := r.observe(ctx, c, cd, force, again)
	if seen.forced = c.resync.reading && seen.conclusive(); seen.forced {
		c.resync.finish(cd, again)
		c.writes.urgent = true
	}
	c.noteArrival(seen.Snapshot)

	published := parseReport(cd.Annotations[wellknown.AnnotationReport])
	known := published
	// A pause freezes the labels, so the report must not run ahead of them.
	if c.known != "" && c.known != cd.Annotations[wellknown.AnnotationReport] && (seen.State != report.Paused || published == nil) {
		known = parseReport(c.known)
	}
	next := decide(known, cd, seen, time.Now())
	if next == nil {
		return nil
	}
	wanted, err := c.want(cd, next, seen.Snapshot)
	if err != nil {
		return err
	}
	// With nothing to write, this shares the cache's copy of the text.
	if c.known = cd.Annotations[wellknown.AnnotationReport]; c.known != wanted.report {
		c.known = wanted.report
	}

	lane := c.lane
	if !seen.At.IsZero() {
		lane = seen.Lane
	}
	change := wanted.diff(cd)
	result, err := r.writer.write(ctx, write{state: &c.writes, object: cd, kind: clusterDeploymentKind, change: change, lane: lane, enqueue: c.enqueue}, again)
	r.summarize(c, wanted.labels)
	switch result {
	case rejected:
		r.announceRejection(cd, err)
		return nil
	case postponed:
		return nil
	case written:
		r.announce(log.FromContext(ctx), cd, published, next, change)
		if !c.newsAt.IsZero() {
			r.metrics.propagation.Observe(time.Since(c.newsAt).Seconds())
		}
	case inStep:
	}
	c.lane, c.newsAt, c.hive.due = pace.Normal, time.Time{}, false
	if r.options.Mirror {
		return r.mirror(ctx, c, cd, next, wanted.labels, lane, again)
	}
	return nil
}

// observe starts, keeps or stops the cluster's link, and returns what is known of the spoke now.
func (r *reconciler) observe(ctx context.Context, c *cluster, cd *hivev1.ClusterDeployment, force bool, again *wakeUp) observation {
	condition, undialled := target.Undialled(cd)
	var seen observation
	if condition.State == report.Installing {
		plan := r.inputs.installPlan(ctx, &c.install, cd, force, again)
		seen.install = plan.etcd
		condition.Message += plan.problem
		if !c.install.known {
			condition = spoke.Condition{}
		}
	} else {
		c.install = fetched[installPlan]{}
	}
	var endpoint *spoke.Endpoint
	if undialled {
		c.kubeconfig = fetched[target.Target]{}
	} else {
		found := r.inputs.target(ctx, &c.kubeconfig, cd, target.WithOverrides(r.options.Endpoint, cd), force, again)
		endpoint, condition = found.Endpoint, found.Condition
	}
	if endpoint == nil {
		c.link.Close()
		c.link, seen.Condition = nil, condition
		return seen
	}
	if force || c.link == nil || !c.link.Endpoint().Equal(endpoint) {
		request := fleet.Request{Endpoint: endpoint, Lane: c.lane, Forced: c.resync.reading, Replaces: c.link, Notify: c.enqueue}
		if request.Forced {
			request.Lane = pace.Urgent
		} else if c.link != nil {
			request.Lane = pace.Normal
		}
		c.link = r.fleet.Connect(request)
	}
	// A Secret that was touched but not changed must not leave a second copy of the credentials.
	c.kubeconfig.value.Endpoint = c.link.Endpoint()
	seen.Snapshot = c.link.Snapshot()
	return seen
}

func (c *cluster) noteArrival(snapshot fleet.Snapshot) {
	// A connection's first reading is no change on the spoke, and may wait behind a whole fleet's.
	isChange := snapshot.Session != 0 && snapshot.Session == c.hive.session && snapshot.At.After(c.lastSnapshotAt)
	if isChange && c.newsAt.IsZero() {
		c.newsAt = snapshot.At
	}
	c.lastSnapshotAt = snapshot.At
}

func (r *reconciler) remember(request reconcile.Request, cd *hivev1.ClusterDeployment) *cluster {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.clusters[request.NamespacedName]
	if old != nil && old.uid == cd.UID {
		return old
	}
	// A new object under an old name is another cluster, and inherits nothing.
	old.close()
	c := &cluster{
		uid:     cd.UID,
		enqueue: func(lane pace.Lane) { r.enqueue(request, lane) },
		lane:    pace.Normal,
		resync:  newResync(cd),
	}
	if _, atStartUp := r.startUp[cd.UID]; atStartUp {
		c.lane = pace.Bulk
		delete(r.startUp, cd.UID)
	}
	r.clusters[request.NamespacedName] = c
	return c
}

// forget disconnects a cluster that is gone or no longer ours. Its labels stay.
func (r *reconciler) forget(name types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clusters[name].close()
	delete(r.clusters, name)
}

func (c *cluster) close() {
	if c != nil {
		c.link.Close()
		c.writes.ticket.Cancel()
		c.mirrorWrites.ticket.Cancel()
	}
}

func parseReport(annotation string) *report.Report {
	parsed, err := report.Parse(annotation)
	if err != nil {
		// Labels are never dropped for want of a report: see report.Report.Inherited.
		return nil
	}
	return &parsed
}

// wakeUp collects the earliest time at which a cluster needs another look.
type wakeUp struct{ delay time.Duration }

func (w *wakeUp) after(delay time.Duration) {
	if delay = max(delay, time.Millisecond); w.delay == 0 || delay < w.delay {
		w.delay = delay
	}
}
