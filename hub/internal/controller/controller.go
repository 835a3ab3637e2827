// Package controller keeps each cluster's labels and report in step with its spoke.
//
// A reconcile finds the cluster's objects, makes sure that it has the right link, decides what its record
// calls for, and publishes the difference. It never calls a spoke and never waits for a rate limit, so a
// worker waits only for the hub.
package controller

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/timing"
)

// Reconcile implements reconcile.Reconciler.
func (a *Agent) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	name := request.NamespacedName
	found, lookAgain, err := a.find(ctx, name)
	switch {
	case err != nil:
		log.FromContext(ctx).Error(err, "Cannot read the cluster's objects on the hub; will retry")
		lookAgain = time.Now().Add(recheckCache)
	case found.cluster != nil:
		lookAgain = timing.Earliest(lookAgain, a.follow(ctx, found))
	default:
		lookAgain = timing.Earliest(lookAgain, a.leave(ctx, name, found))
	}
	// Without an explicit priority, a cluster from the initial list would keep its low one for good.
	result := reconcile.Result{Priority: new(priorityOf(pace.Normal))}
	if !lookAgain.IsZero() {
		result.RequeueAfter = max(time.Until(lookAgain), time.Millisecond)
	}
	return result, nil
}

// follow returns when the cluster needs another look if nothing changes meanwhile, or zero.
func (a *Agent) follow(ctx context.Context, found found) time.Time {
	c, e := found.cluster, a.entryOf(found)
	if until, waiting := e.own.AwaitsCache(&c.Object); waiting {
		return until
	}
	demand := e.resync.begin(&c.Object)
	if demand != inputs.IfChanged {
		a.metrics.resyncs.Inc()
	}
	access := a.resolve(ctx, c, e, demand)
	notified := e.notified.Load()
	decision, lookAgain, inherits, owed := a.decide(found, e, access, demand)
	lookAgain = timing.Earliest(lookAgain, e.resync.nextStart(&c.Object), e.input.RetryAt)

	if decision == nil {
		a.census.Set(c.Name, c.Labels, false)
	} else {
		var retryAt time.Time
		retryAt, owed = a.publish(ctx, c, e, decision)
		lookAgain = timing.Earliest(lookAgain, retryAt)
	}
	e.noteOwed(notified, owed)
	e.judged = e.judged || decision != nil && !inherits && !owed
	a.doubts.note(c.Name, &c.Object, !e.judged || e.own.Failing(), found.mirror, !e.judged || e.mirror.Failing())
	return lookAgain
}

// resolve finds out how to reach a cluster.
func (a *Agent) resolve(ctx context.Context, c *cluster.Cluster, e *entry, demand inputs.Demand) inputs.Access {
	if c.Undialled.State == "" && a.options.Secret.Fixed() && len(a.neighbours(ctx, c.Name.Namespace, 2)) > 1 {
		e.input = inputs.Memory{}
		return inputs.Shared(c)
	}
	return a.inputs.Resolve(ctx, c, &e.input, demand)
}

// decide does all that needs the record's lock. inherits is true while anything rests on what was found on the hub,
// and newCause while a cause has been read and not published.
func (a *Agent) decide(found found, e *entry, access inputs.Access, demand inputs.Demand) (_ *decide.Decision, lookAgain time.Time, inherits, newCause bool) {
	c, now := found.cluster, time.Now()
	e.record.Lock()
	defer e.record.Unlock()
	a.keepLink(c, e, access, demand, now)

	in := decide.Input{Cluster: c, Mirror: found.mirror, Undialled: access.Condition, Install: access.Install, Policy: a.options.Policy}
	if e.link != nil {
		in.Credentials.From, in.Credentials.Until = e.link.endpoint.Validity()
	}
	// A spoke that has answered, or the reason that it is not dialled, is the outcome of whatever was asked.
	if in.Resync, in.Echo = e.resync.note(&c.Object, access.Condition.State != "" || e.link != nil && e.record.Answered()); in.Resync {
		e.record.EndResync()
	}
	if in.Resync || a.stopping.Load() {
		e.own.Expedite()
		e.mirror.Expedite()
	}
	decision, lookAgain := decide.Decide(e.record, &e.memory, in, now)
	// A change on the spoke is no part of the work of starting up.
	e.startUp = e.startUp && e.record.NewsAt.IsZero()
	return decision, lookAgain, e.record.Inherits(now), e.record.Findings.Unwritten()
}

// leave disconnects a cluster that is gone, or is no longer this agent's. Its labels stay, unless
// they are on an orphan: an object whose gates nobody else would close.
func (a *Agent) leave(ctx context.Context, name types.NamespacedName, found found) (lookAgain time.Time) {
	e, orphan := a.release(name), found.mirror
	a.uncount(name)
	a.metrics.contested.Set(name, false)
	if orphan != nil {
		lookAgain = a.markOrphan(ctx, name, e, found)
	}
	a.doubts.note(name, nil, false, orphan, e.mirror.Failing())
	if forgetAt := e.leftAt.Add(namesakeLasts); time.Now().Before(forgetAt) {
		return timing.Earliest(lookAgain, forgetAt)
	}
	if orphan == nil && e.wrongInCache == nil {
		a.entries.remove(name)
	}
	return lookAgain
}

// owing counts what a cluster still has to publish, for an agent that is stopping.
type owing struct {
	// notified counts the link's calls that no reconcile has dealt with yet.
	notified atomic.Int64
	// badNews is true while a gate that should be closed, or a new cause, waits to be written.
	badNews atomic.Bool
}

func (o *owing) noteOwed(dealtWith int64, badNews bool) {
	o.badNews.Store(badNews)
	o.notified.Add(-dealtWith)
}

func (o *owing) owes() bool { return o.notified.Load() > 0 || o.badNews.Load() }
