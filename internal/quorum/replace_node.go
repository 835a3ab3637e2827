package quorum

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
)

// Keeps reports whether a majority of members would be alive without the nodes that are lost.
// Those that are dead already count as lost too. members is nil if the etcd operator gives no counts.
func Keeps(s *replace.Status, members *etcd.Members, lost func(replace.Node) bool) bool {
	total, alive := len(s.Nodes), len(s.Nodes)-len(s.Dead())
	if members != nil {
		// The nodes and the operator each notice a death at their own pace, so the worse news counts.
		total, alive = members.Total, min(alive, members.Healthy)
		if spare := len(s.Nodes) - total; spare > 0 {
			// Nothing says which nodes have no member. So they are taken to be live ones, and a dead node
			// that the operator does not name is taken to hold a member that it counts as healthy.
			unnamed := len(nodeNames(s, func(n replace.Node) bool { return n.Dead() && !n.MemberUnhealthy }))
			alive = min(len(s.Nodes)-len(s.Dead())-spare, members.Healthy-unnamed)
		}
	}
	alive -= len(nodeNames(s, func(n replace.Node) bool { return !n.Dead() && lost(n) }))
	return alive > total/2
}

// ReplaceNode says whether one node can be replaced, and why. The caller must know that the cluster's state
// is current. cluster is the "etcd" object of the same report.
//
// A dead node stalls any update or rollout, so unlike Ready, the answer for one does not wait for those.
func ReplaceNode(s *replace.Status, name string, cluster etcd.Status) (readiness.Verdict, string) {
	if why := neverReplaceable(s, cluster.Topology); why != "" {
		return readiness.NotReady, why
	}
	if s.NodesCut {
		return readiness.Unknown, "The report has no room for the names of the etcd nodes."
	}
	all, dead, members := nodeNames(s, func(replace.Node) bool { return true }), s.Dead(), cluster.Members
	switch {
	case !slices.Contains(all, name):
		return readiness.NotReady, fmt.Sprintf("%s is not an etcd node. Those are: %s.", name, strings.Join(all, ", "))
	case !slices.Contains(dead, name):
		return s.Ready, s.Reasoning
	case s.Ready == readiness.Ready:
		return s.Ready, name + " is down, and etcd can spare it."
	case len(dead) > 1:
		return readiness.NotReady, fmt.Sprintf("More than one member is down: %s.", strings.Join(dead, ", "))
	case members == nil || s.CountsFrozen:
		return readiness.Unknown, name + " is down, but the etcd operator has no fresh count of the other members."
	case members.Total-members.Healthy > 1:
		return readiness.NotReady, fmt.Sprintf("More than one member is down: %d of %d are healthy.", members.Healthy, members.Total)
	case members.Total > len(all):
		return readiness.NotReady, fmt.Sprintf("%s is down, and another of etcd's %d members has no node.", name, members.Total)
	case !Keeps(s, members, func(replace.Node) bool { return false }):
		if len(all) > members.Total && !s.Nodes[slices.Index(all, name)].MemberUnhealthy {
			return readiness.Unknown, fmt.Sprintf("%s is down, but etcd has %d members on %d nodes. If it still holds one, the others may be no majority: see `etcdctl member list`.",
				name, members.Total, len(all))
		}
		return readiness.NotReady, name + " is down, and the other members are no majority."
	case fencingBroken(s, cluster.Topology):
		return readiness.NotReady, fencingReason
	}
	why := name + " is the one member that is down, and the others have quorum."
	if s.Rolling != "" {
		why += " The control plane may be rolling, so make sure that it is not only rebooting."
	}
	return readiness.Ready, why
}

const fencingReason = "The fencing of the two nodes is degraded: see condition PacemakerHealthCheckDegraded of the Etcd object."

func fencingBroken(s *replace.Status, topology configv1.TopologyMode) bool {
	return s.FencingDegraded && (topology == configv1.DualReplicaTopologyMode || len(s.Nodes) == 2)
}

func neverReplaceable(s *replace.Status, topology configv1.TopologyMode) string {
	switch {
	case topology == configv1.ExternalTopologyMode:
		return "The control plane is hosted, so this cluster has no etcd node."
	case topology == configv1.SingleReplicaTopologyMode, len(s.Nodes) == 1:
		return "The cluster has a single etcd node, and taking it out destroys the cluster."
	}
	return ""
}

func nodeNames(s *replace.Status, matches func(replace.Node) bool) (names []string) {
	for _, node := range s.Nodes {
		if matches(node) {
			names = append(names, node.Name)
		}
	}
	return names
}
