package readiness

import (
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
)

// withoutNeedlessSources settles the sources that a cluster's topology makes needless, so that trouble
// with one of them costs no verdict.
func (f Facts) withoutNeedlessSources() Facts {
	switch {
	case f.Topology == nil:
		f.Budgets = Source[Budgets]{}
		if f.Pools.Facts == nil {
			f.Pools = Source[Pools]{}
		}
	case *f.Topology == configv1.SingleReplicaTopologyMode:
		// A single node is updated without being drained.
		f.Budgets = Source[Budgets]{Facts: &Budgets{}}
	case *f.Topology == configv1.ExternalTopologyMode:
		f.Etcd = &etcd.Operator{}
		if f.Pools.Facts == nil {
			f.Pools = Source[Pools]{Facts: &Pools{}}
		}
	}
	return f
}

// sourceState is how one source is doing.
type sourceState struct {
	name    SourceName
	read    bool
	problem string
	passing bool
}

func (f Facts) sources() []sourceState {
	return []sourceState{
		{name: VersionSource, read: f.Version != nil},
		{name: TopologySource, read: f.Topology != nil},
		{name: NodesSource, read: f.Nodes != nil},
		{name: EtcdSource, read: f.Etcd != nil && f.Topology != nil, problem: f.etcdProblem()},
		f.Operators.state(OperatorsSource),
		f.Pools.state(PoolsSource),
		f.Gates.state(GatesSource),
		f.Budgets.state(BudgetsSource),
		f.APIs.state(APIsSource),
	}
}

// etcdProblem is for an Etcd object that was read but does not tell how the members are.
func (f Facts) etcdProblem() string {
	switch {
	case f.Etcd == nil || f.Topology == nil:
	case *f.Topology == configv1.ExternalTopologyMode || *f.Topology == configv1.SingleReplicaTopologyMode:
	case f.Etcd.Members == 0:
		return "The etcd operator gives no member counts."
	case f.Etcd.CountsFrozen:
		return "The etcd operator's member controller is degraded, so its counts may be old."
	}
	return ""
}

// observe returns the subjects of each cause that the facts can speak of. A cause that does not hold
// has an entry with none, and one that cannot be told has no entry.
func (d *decider) observe(last *Status, f Facts) map[Name][]Subject {
	seen := make(map[Name][]Subject, len(rules))
	if v := f.Version; v != nil {
		seen[Overrides], seen[NotUpgradeable], seen[Updating] = v.overrides, v.notUpgradeable, v.updating
		seen[Failing], seen[ReleaseRejected] = v.failing, v.rejected
		if gates := f.Gates.Facts; gates != nil {
			seen[AdminAck] = gates.leaving(v.running)
		}
		if apis := f.APIs.Facts; apis != nil {
			seen[RemovedAPIs] = apis.removedAfter(v.running)
		}
	}
	if operators := f.Operators.Facts; operators != nil {
		seen[OperatorNotUpgradeable], seen[OperatorUnhealthy] = operators.NotUpgradeable, operators.Unhealthy
	}
	if pools := f.Pools.Facts; pools != nil {
		seen[PoolUpdating], seen[PoolPaused], seen[PoolDegraded] = pools.Updating, pools.Paused, pools.Degraded
	}
	if f.Nodes != nil {
		// The etcd nodes go first, so that they are named however many workers are down.
		seen[NodeNotReady] = slices.Concat(f.Nodes.Etcd, d.overdueNodes(last.Cause(NodeNotReady), f.Nodes.Others))
	}
	if budgets := f.Budgets.Facts; budgets != nil {
		seen[DrainBlocked] = budgets.Blocking
	}
	switch members := f.Etcd; {
	case members == nil:
	case members.Healthy < members.Members:
		seen[EtcdUnhealthy] = []Subject{{Name: "etcd", Detail: fmt.Sprintf("%d of %d members are healthy", members.Healthy, members.Members)}}
	case f.Topology == nil:
	case members.Members > 0 && members.Members < fewestMembers(*f.Topology):
		// Once a dead member is removed, the operator calls those that are left all available.
		seen[EtcdUnhealthy] = []Subject{{Name: "etcd", Detail: fmt.Sprintf("it has %d of the %d members that its topology needs", members.Members, fewestMembers(*f.Topology))}}
	case f.etcdProblem() == "":
		seen[EtcdUnhealthy] = nil
	}
	return seen
}

// fewestMembers is how many etcd members a whole control plane has at least.
func fewestMembers(topology configv1.TopologyMode) int {
	switch topology {
	case configv1.ExternalTopologyMode:
		return 0
	case configv1.SingleReplicaTopologyMode:
		return 1
	case configv1.DualReplicaTopologyMode:
		return 2
	}
	return 3
}

// overdueNodes returns the nodes that have been not Ready for too long, oldest first, and asks for
// another look when the next will have. A move between Unknown and False dates a node's condition
// afresh, so a node that is already reported gets no more patience and keeps its time.
func (d *decider) overdueNodes(reported *Cause, nodes []Subject) []Subject {
	var named, overdue []Subject
	if reported != nil {
		named = reported.Subjects
	}
	for _, node := range nodes {
		if i := indexOf(named, node.Name); i >= 0 {
			node.Since = earliest(node.Since, wholeSeconds(named[i].Since))
		} else if due := node.Since.Add(nodePatience); due.After(d.now) {
			d.lookAgainAt(due)
			continue
		}
		overdue = append(overdue, node)
	}
	return oldest(overdue, keptSubjects)
}
