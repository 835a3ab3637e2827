package controller

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/clusterid"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// link is a running observe.Link, with what it was started for. It is never reconfigured, only replaced.
type link struct {
	endpoint   *remote.Endpoint
	declaredID string
	waking     bool
	cancel     context.CancelCauseFunc
}

// close does not wait, and does nothing to a nil link. The cause is for the log.
func (l *link) close(cause string) {
	if l != nil {
		l.cancel(errors.New(cause))
	}
}

// keepLink starts, keeps or stops the cluster's link. It needs the record's lock.
func (a *Agent) keepLink(c *cluster.Cluster, e *entry, access inputs.Access, demand inputs.Demand, now time.Time) {
	switch {
	case access.Condition.State != "":
		e.link.close("its state is " + string(access.Condition.State))
		e.link = nil
		e.record.Disconnect()
	case access.Endpoint == nil, a.stopping.Load():
	case demand != inputs.IfChanged:
		a.connect(c, e, access.Endpoint, "an annotation asked for a fresh read", now)
	case e.link == nil:
		a.connect(c, e, access.Endpoint, "the agent has begun to follow it", now)
	case !e.link.endpoint.Equal(access.Endpoint) || e.link.declaredID != c.DeclaredID:
		a.connect(c, e, access.Endpoint, "its credentials, its address or its id changed", now)
	case e.link.waking && !c.Waking && !e.record.FailingSince().IsZero():
		// The old link may have backed off for minutes while the machines were starting.
		a.connect(c, e, access.Endpoint, "its machines are up", now)
	default:
		// A Secret that was touched but not changed must not leave a second copy of the credentials.
		e.input.Access.Endpoint, e.link.waking = e.link.endpoint, c.Waking
	}
}

func (a *Agent) connect(c *cluster.Cluster, e *entry, endpoint *remote.Endpoint, cause string, now time.Time) {
	name, declaredID, resync := c.Name, c.DeclaredID, e.resync.reading == inputs.Forced
	namedIDs := map[string]string{wellknown.AnnotationClusterID: c.Annotations[wellknown.AnnotationClusterID]}
	first := pace.Normal
	if resync {
		first = pace.Urgent
	} else if e.startUp && e.link == nil {
		first = pace.Bulk
	}
	log := logr.FromContextOrDiscard(a.reading).WithValues("cluster", name.String())
	ctx, cancel := context.WithCancelCause(logr.NewContext(a.reading, log))
	e.link.close(cause)
	e.link = &link{endpoint: endpoint, declaredID: declaredID, waking: c.Waking, cancel: cancel}

	running := e.record.Connect(observe.LinkOptions{
		Refresh: a.options.Refresh, Resync: resync,
		AcceptsID: func(id string) bool { return clusterid.Accepted(id, declaredID, namedIDs) },
		AwaitTurn: func(ctx context.Context, failures int) bool {
			return a.dials.Wait(ctx, []pace.Lane{first, min(first, pace.Normal), pace.Bulk}[min(failures, 2)])
		},
		Dial: func(ctx context.Context) (*remote.Conn, *remote.Failure) {
			a.metrics.dials.Inc()
			return a.clients.Dial(ctx, endpoint)
		},
		Connected: func(connected bool) {
			if connected {
				a.metrics.connections.Inc()
				log.Info("Connected", "cause", cause)
			} else if a.metrics.connections.Dec(); ctx.Err() != nil && !a.stopping.Load() {
				log.Info("Disconnected", "cause", context.Cause(ctx).Error())
			}
		},
		Notify: func(news bool) {
			// In the Bulk lane, the outcome of a first dial would wait until every other cluster had its Secret.
			lane := min(first, pace.Normal)
			if news {
				lane = pace.Blocking
			}
			e.notified.Add(1)
			a.Enqueue(name, lane)
		},
	}, now)
	a.links.Add(1)
	go func() {
		defer a.links.Add(-1)
		running.Run(ctx)
	}()
}
