// Package controller keeps each cluster's labels and report in step with its spoke.
//
// A reconcile has four stages: resolve how to reach the cluster, observe what its link knows, decide
// what its metadata should be, and publish the difference. It never calls a spoke and never waits
// for a rate limit, so a worker waits only for the hub. Each stage says when it next needs a look.
package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/census"
	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/spoke"
)

// Options configure the controller.
type Options struct {
	// Owns reports whether a cluster belongs to this agent's shard.
	Owns              func(types.NamespacedName) bool
	Endpoint          spoke.EndpointOptions
	Policy            spoke.Policy
	Writes            publish.Options
	Mirror            bool
	PerClusterMetrics bool
	Registry          prometheus.Registerer
}

type reconciler struct {
	options  Options
	cache    client.Reader
	inputs   *inputs.Reader
	fleet    *fleet.Fleet
	writer   *publish.Writer
	recorder events.EventRecorder
	census   *census.Census
	metrics  metrics
	// enqueue asks for a reconcile. It does not block.
	enqueue func(types.NamespacedName, pace.Lane)
	records records
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	c, err := r.find(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if c == nil || c.Deleting {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	record := r.records.of(c)
	lookAgain, waiting := record.writes.AwaitsCache(&c.Object)
	if !waiting {
		if lookAgain, err = r.runStages(ctx, c, record); err != nil {
			return reconcile.Result{}, err
		}
	}
	// Without an explicit priority, a cluster from the initial list would keep its low one for good.
	result := reconcile.Result{Priority: new(priorityOf(pace.Normal))}
	if !lookAgain.IsZero() {
		result.RequeueAfter = max(time.Until(lookAgain), time.Millisecond)
	}
	return result, nil
}

// runStages returns when the cluster needs another look if nothing changes meanwhile, or zero.
func (r *reconciler) runStages(ctx context.Context, c *cluster.Cluster, record *record) (time.Time, error) {
	fresh := record.resync.begin(&c.Object)
	if fresh {
		r.metrics.resyncs.Inc()
	}
	access := r.inputs.Resolve(ctx, c, &record.input, fresh)
	seen := r.observe(c, record, access, fresh)
	decision, err := decide.Decide(c, record.memory, seen, time.Now())
	if err != nil {
		return time.Time{}, fmt.Errorf("deciding the report: %w", err)
	}
	var retryWrite, timer time.Time
	if decision != nil {
		retryWrite, err = r.publish(ctx, c, record, seen, decision)
		timer = decision.LookAgain
	}
	return pace.Earliest(record.resync.nextStart(&c.Object), record.input.RetryAt, retryWrite, timer), err
}

// find returns nil for a cluster that is gone, or is no longer this agent's.
func (r *reconciler) find(ctx context.Context, key types.NamespacedName) (*cluster.Cluster, error) {
	deployment := &hive.Deployment{}
	if err := r.cache.Get(ctx, key, deployment); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return deployment.Cluster(), nil
}

// forget disconnects a cluster. Its labels stay.
func (r *reconciler) forget(key types.NamespacedName) {
	r.records.remove(key)
	r.census.Remove(key)
}
