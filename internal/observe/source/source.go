// Package source has one file for each thing that is read from a spoke. A source says how to read
// it, which rights that takes, and what is kept of it. When to read, and what a failure means, is up
// to package observe. What the facts mean is up to package checks.
package source

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/pkg/readiness"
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
	Drains,
	APIs,
	VersionLease,
	Webhooks,
	Voters,
	Alerts,
}

// Facts are all that is kept of a cluster's objects. Each source fills in its own fields, whose zero
// values tell of no trouble. Copies share memory, so a source replaces a value and never changes one.
type Facts struct {
	Version          clusterversion.Version
	Nodes            NodeFacts
	Etcd             quorum.Operator
	EtcdHealth       quorum.Health
	Topology         configv1.TopologyMode
	Platform         configv1.PlatformType
	DelayedBootstrap bool

	Operators []Operator
	Pools     []Pool
	Gates     []Gate
	Budgets   BudgetFacts
	Drains    []Drain
	APIs      APIFacts
	// VersionLease is nil while it is being renewed.
	VersionLease *LapsedLease
	Webhooks     []Webhook
	// Voters is how many etcd members have a vote, or 0 if the cluster does not say.
	Voters int
	Alerts AlertFacts
}

// Hosted reports whether the control plane runs outside the cluster.
func (f *Facts) Hosted() bool { return f.Topology == configv1.ExternalTopologyMode }

// SingleNode reports whether the control plane is one node.
func (f *Facts) SingleNode() bool { return f.Topology == configv1.SingleReplicaTopologyMode }

// Source is one object, or one list of objects, on a spoke. Exactly one of Watch, Reread and RereadWith is set.
type Source struct {
	Name readiness.SourceName
	// Required sources must all be readable for the cluster to be current. Trouble with any other
	// source never changes the state.
	Required bool
	// Advisory sources only add detail to a report. No verdict needs one, so it is never unchecked.
	Advisory bool
	// Rights are what the agent's user on the spoke needs for this source.
	Rights []rbacv1.PolicyRule
	// Needless, if set, reports that this cluster can lack the source, so that trouble with it costs nothing.
	Needless func(*Facts) bool

	// Watch lists a watched source, and says how to follow it from there.
	Watch func(context.Context, *remote.Conn) (Reading, *Feed)
	// Reread reads a source that is not watched. It is called again at each refresh.
	Reread func(context.Context, *remote.Conn) Reading
	// RereadWith is Reread for a source that needs the facts of others to know what to ask for.
	RereadWith func(ctx context.Context, conn *remote.Conn, known Facts) Reading
	// Probe is set on one small source, and is a cheaper read of it for between the refreshes. Each answer
	// proves that the API server, its etcd and the credentials still work, which an open watch does not.
	Probe func(ctx context.Context, conn *remote.Conn, known Facts) Reading
	// Trigger, if set, returns a value from the facts of ClusterVersion, Etcd or Nodes. Its every change has
	// the source read again without waiting for the refresh, unless it is being watched.
	Trigger func(*Facts) string
}

// Reading is either new facts or the reason that there are none. It is zero if the last facts stand.
type Reading struct {
	// Apply replaces all of the source's facts.
	Apply   func(*Facts)
	Failure *remote.Failure
	// Lasts, if set, says how long it is until the next read, in place of the refresh.
	Lasts func(refresh time.Duration) time.Duration
	// Next, if set, makes the next read on the same connection in place of Reread, with what this one has learnt.
	Next func(context.Context, *remote.Conn) Reading
}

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
