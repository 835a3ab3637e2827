// Package controller keeps each cluster's labels and report in step with its spoke.
//
// A reconcile has four stages: resolve how to reach the cluster, observe what its link knows, decide
// what its metadata should be, and publish the difference. It never calls a spoke and never waits
// for a rate limit, so a worker waits only for the hub. Each stage says when it next needs a look.
package controller

import (
	"context"
	"fmt"
	"sync/atomic"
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
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/relist"
)

// Options configure the controller.
type Options struct {
	// Scope is the clusters that this agent owns.
	Scope  lease.Scope
	Secret cluster.SecretName
	Mirror bool
	// NoHive is true if the hub had no ClusterDeployment CRD when the agent started.
	NoHive bool
	Policy observe.Policy

	Endpoint observe.EndpointOptions
	Writes   publish.Options
	// Relist makes the cache's informers.
	Relist *relist.Group

	PerClusterMetrics bool
	Registry          prometheus.Registerer
}

func (o *Options) watchesManagedClusters() bool { return o.Mirror || o.Scope.ManagedClusters }

type reconciler struct {
	options Options
	// cache is read first. hub is the API server itself, for when the cache is in doubt.
	cache, hub client.Reader
	// hasHive is true once ClusterDeployments are watched.
	hasHive  atomic.Bool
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
	lookAgain, err := r.reconcile(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	// Without an explicit priority, a cluster from the initial list would keep its low one for good.
	result := reconcile.Result{Priority: new(priorityOf(pace.Normal))}
	if !lookAgain.IsZero() {
		result.RequeueAfter = max(time.Until(lookAgain), time.Millisecond)
	}
	return result, nil
}

// reconcile returns when the cluster needs another look if nothing changes meanwhile, or zero.
func (r *reconciler) reconcile(ctx context.Context, name types.NamespacedName) (time.Time, error) {
	found, recheck, err := r.find(ctx, name)
	var lookAgain time.Time
	switch {
	case err != nil:
	case found.cluster != nil:
		lookAgain, err = r.runStages(ctx, found)
	case found.mirror != nil:
		lookAgain = r.markOrphan(ctx, name, found.mirror)
	case recheck.IsZero():
		r.forget(name)
		r.records.remove(name)
	default:
		// The record stays, since it knows that the cache is wrong about this cluster.
		r.forget(name)
	}
	return pace.Earliest(lookAgain, recheck), err
}

func (r *reconciler) runStages(ctx context.Context, found found) (time.Time, error) {
	c, record := found.cluster, r.records.of(found)
	if until, waiting := record.writes.AwaitsCache(&c.Object); waiting {
		return until, nil
	}
	demand := record.resync.begin(&c.Object)
	if demand != inputs.IfChanged {
		r.metrics.resyncs.Inc()
	}
	access := r.resolve(ctx, c, record, demand)
	seen := r.observe(c, record, access, demand)
	if found.mirror != nil {
		seen.MirrorLabels = found.mirror.Labels
	}
	decision, err := decide.Decide(c, record.memory, seen, time.Now())
	if err != nil {
		return time.Time{}, fmt.Errorf("deciding the report: %w", err)
	}
	lookAgain := pace.Earliest(record.resync.nextStart(&c.Object), record.input.RetryAt)
	if decision == nil {
		record.memory = record.memory.Undecided(c)
		r.census.Set(c.Name, c.Labels, false)
		return lookAgain, nil
	}
	return pace.Earliest(lookAgain, decision.LookAgain, r.publish(ctx, found, record, seen, decision)), nil
}

// resolve finds out how to reach a cluster.
func (r *reconciler) resolve(ctx context.Context, c *cluster.Cluster, record *record, demand inputs.Demand) inputs.Access {
	if c.Undialled.State == "" && r.options.Secret.Fixed() && len(r.neighbours(ctx, c.Name.Namespace, 2)) > 1 {
		record.input = inputs.Memory{}
		return inputs.Shared(c)
	}
	return r.inputs.Resolve(ctx, c, &record.input, demand)
}

// forget disconnects a cluster that is gone, or is no longer this agent's. Its labels stay.
func (r *reconciler) forget(name types.NamespacedName) {
	r.records.release(name)
	r.census.Remove(name)
	r.metrics.expiring.Set(name, false)
	r.metrics.contested.Set(name, false)
}
