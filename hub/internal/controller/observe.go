package controller

import (
	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// observe starts, keeps or stops the cluster's link, and returns what is known of the spoke now.
func (r *reconciler) observe(c *cluster.Cluster, record *record, access inputs.Access, demand inputs.Demand) decide.Observation {
	seen := decide.Observation{Policy: r.options.Policy}
	if access.Endpoint == nil {
		record.link.Close("its state is " + string(access.Condition.State))
		record.link, seen.Condition, seen.Etcd = nil, access.Condition, access.Install
		seen.Forced = record.resync.reading == inputs.Forced && seen.State != ""
	} else {
		if cause := record.causeToDial(c, access, demand); cause != "" {
			r.connect(c, record, access, cause)
		}
		// A Secret that was touched but not changed must not leave a second copy of the credentials.
		record.input.Access.Endpoint = record.link.Endpoint()
		seen.Snapshot = record.link.Take()
		seen.Credentials.From, seen.Credentials.Until = record.link.Endpoint().Validity()
	}
	record.waking = c.Waking

	if seen.Forced {
		record.writes.Expedite()
		record.mirrorWrites.Expedite()
		if record.link != nil {
			record.link.Settle()
		}
	}
	seen.Echo = record.resync.note(&c.Object, seen.Snapshot)
	record.news.note(seen.Snapshot)
	return seen
}

// causeToDial says why the cluster needs a new link, or is empty if the one that it has will do.
func (r *record) causeToDial(c *cluster.Cluster, access inputs.Access, demand inputs.Demand) string {
	switch {
	case demand != inputs.IfChanged:
		return "an annotation asked for a fresh read"
	case r.link == nil:
		return "the agent has begun to follow it"
	case !r.link.Endpoint().Equal(access.Endpoint):
		return "its credentials or its address changed"
	case r.waking && !c.Waking && r.link.Snapshot().Session == 0:
		// The old link may have backed off for minutes while the machines were starting.
		return "its machines are up"
	}
	return ""
}

func (r *reconciler) connect(c *cluster.Cluster, record *record, access inputs.Access, cause string) {
	name := c.Name
	request := fleet.Request{
		Name: name.String(), Cause: cause, Endpoint: access.Endpoint, Lane: pace.Normal, Replaces: record.link,
		Forced: record.resync.reading == inputs.Forced,
		Notify: func(lane pace.Lane) { r.enqueue(name, lane) },
	}
	if request.Forced {
		request.Lane = pace.Urgent
	} else if record.startUp && record.link == nil {
		request.Lane = pace.Bulk
	}
	record.link = r.fleet.Connect(request)
}
