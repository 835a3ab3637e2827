package controller

import (
	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// observe starts, keeps or stops the cluster's link, and returns what is known of the spoke now.
// fresh asks for a new connection.
func (r *reconciler) observe(c *cluster.Cluster, record *record, access inputs.Access, fresh bool) decide.Observation {
	seen := decide.Observation{Policy: r.options.Policy}
	if access.Endpoint == nil {
		record.link.Close("its state is " + string(access.Condition.State))
		record.link, seen.Condition, seen.Etcd = nil, access.Condition, access.Install
	} else {
		if fresh || record.link == nil || !record.link.Endpoint().Equal(access.Endpoint) {
			r.connect(c, record, access, fresh)
		}
		// A Secret that was touched but not changed must not leave a second copy of the credentials.
		record.input.Access.Endpoint = record.link.Endpoint()
		seen.Snapshot = record.link.Snapshot()
	}
	if seen.Forced = record.resync.reading && seen.State != "" && !seen.Incomplete && !seen.Pending; seen.Forced {
		record.resync.finish()
		record.writes.Expedite()
	}
	seen.Echo = record.resync.echo
	record.news.note(seen.Snapshot)
	return seen
}

func (r *reconciler) connect(c *cluster.Cluster, record *record, access inputs.Access, fresh bool) {
	key := c.Key
	request := fleet.Request{
		Name: key.String(), Endpoint: access.Endpoint, Lane: record.lane, Forced: record.resync.reading, Replaces: record.link,
		Notify: func(lane pace.Lane) { r.enqueue(key, lane) },
		Cause:  "the agent has begun to follow it",
	}
	if record.link != nil {
		request.Lane, request.Cause = pace.Normal, "its credentials or its address changed"
	}
	if fresh {
		request.Cause = "an annotation asked for a fresh read"
	}
	if request.Forced {
		request.Lane = pace.Urgent
	}
	record.link = r.fleet.Connect(request)
}
