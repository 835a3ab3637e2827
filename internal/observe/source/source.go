// Package source has one file for each thing that is read from a spoke. A source says how to read
// it, whether it is watched, and whether the cluster's state depends on it. When to read, and what
// a failure means, is up to the session in package spoke.
package source

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// All lists the sources, in the order in which a report names them.
var All = []*Source{
	ClusterVersion,
	Nodes,
	Etcd,
	Infrastructure,
	EtcdNamespace,
	ClusterOperators,
	Pools,
	Gates,
	Budgets,
	APIs,
}

// Facts are all that a session keeps of a cluster's objects. Each source fills in its own fields.
// Snapshots share what the fields point to, so a source replaces a value and never changes one.
type Facts struct {
	// ClusterID is nil until ClusterVersion has been read. It outlives a later failure of that source.
	ClusterID        *string
	Upgrade          *upgrade.Status
	Nodes            []zone.Node
	NodeGroups       []zone.Group
	NotReady         readiness.Nodes
	Etcd             etcd.Operator
	EtcdHealth       *etcd.Health
	Topology         configv1.TopologyMode
	Platform         configv1.PlatformType
	DelayedBootstrap bool

	Version   *readiness.Version
	Operators *readiness.Operators
	Pools     *readiness.Pools
	Gates     *readiness.Gates
	Budgets   *readiness.Budgets
	APIs      *readiness.APIs
}

// Hosted reports whether the control plane runs outside the cluster, by the last known topology.
func (f *Facts) Hosted() bool { return f.Topology == configv1.ExternalTopologyMode }

// Source is one object, or one list of objects, on a spoke. Exactly one of Watch and Reread is set.
type Source struct {
	// Name is how a report calls it.
	Name string
	// Required sources must all be readable for the cluster to be current. Trouble with any other
	// source never changes the state.
	Required bool
	// Rights completes "let the user ...", for the report on an optional source that is forbidden.
	Rights string
	// AbsentWhenHosted excuses a required source on a cluster with a hosted control plane.
	AbsentWhenHosted bool
	// Probe is set on one small source, and is a cheaper read of it for between the refreshes. Each answer
	// proves that the API server, its etcd and the credentials still work, which an open watch does not.
	Probe func(ctx context.Context, conn *remote.Conn, known Facts) Reading

	// Watch lists a watched source, and says how to follow it from there. The Feed is nil if the list failed.
	Watch func(context.Context, *remote.Conn) (Reading, *Feed)
	// Reread reads a source that is not watched. It is called again at each refresh.
	Reread func(context.Context, *remote.Conn) Reading

	// Skip, if set, reports that an optional source is not worth reading at present.
	Skip func(*Facts) bool
	// Trigger, if set, returns a value whose every change has an optional source read again
	// without waiting for the refresh, unless it is being watched.
	Trigger func(*Facts) string
}

// Reading is either new facts or the reason that there are none. It is zero if the last facts stand.
type Reading struct {
	Apply   func(*Facts)
	Failure *remote.Failure
	// Lasts, if set, says how long the facts of an optional source are good for, in place of the refresh.
	Lasts func(refresh time.Duration) time.Duration
}

// IsZero reports whether the reading has no news.
func (r Reading) IsZero() bool { return r.Apply == nil && r.Failure == nil }

func failed(reason remote.Reason, detail string) Reading {
	return Reading{Failure: &remote.Failure{Reason: reason, Detail: detail}}
}

// Feed says how to watch a source from where its list ended.
type Feed struct {
	Request         remote.Request
	ResourceVersion string
	// Next takes one event. A failure ends the watch.
	Next func(*remote.Stream) (Reading, *remote.Failure)
}
