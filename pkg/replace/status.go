// Package replace decides whether a node that runs etcd can be taken out of its cluster now.
//
// Decide answers for any one node, which is the replace-ready label. Status.For answers for a named
// node, and so can also approve replacing the one that is already dead.
package replace

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Node is an etcd node, or an unhealthy member whose node is gone.
type Node struct {
	Name  string `json:"name"`
	Zone  string `json:"zone,omitempty"`
	Ready bool   `json:"ready"`
	// MemberUnhealthy is true if the etcd operator names its member as unhealthy, or as not started.
	MemberUnhealthy bool `json:"memberUnhealthy,omitempty"`
	// Missing is true if there is no such Node object.
	Missing bool `json:"missing,omitempty"`
}

// Dead reports whether the node or its member is down.
func (n Node) Dead() bool { return !n.Ready || n.MemberUnhealthy }

// Rollout is something that restarts the etcd nodes in turn.
type Rollout string

// The rollouts.
const (
	Update Rollout = "update"
	Pool   Rollout = "pool" // A control-plane MachineConfigPool, outside an update.
)

// Status is the decision, and the "replace" object of a report. All but Ready and Reasoning are last known facts.
type Status struct {
	// Ready is "true", "false" or "unknown".
	Ready     readiness.Verdict `json:"ready"`
	Reasoning string            `json:"reasoning"`
	// Nodes is sorted by name. It is empty, with NodesCut set, when a report has no room for it.
	Nodes           []Node  `json:"nodes,omitempty"`
	NodesCut        bool    `json:"nodesCut,omitempty"`
	Rolling         Rollout `json:"rolling,omitempty"`
	FencingDegraded bool    `json:"fencingDegraded,omitempty"`
	CountsFrozen    bool    `json:"countsFrozen,omitempty"`
	// PoolsUnchecked is true while the MachineConfigPools cannot be read.
	PoolsUnchecked bool `json:"poolsUnchecked,omitempty"`
}

// WithoutVerdict returns s as it stands for a cluster whose state is not current. It returns nil for nil.
func (s *Status) WithoutVerdict() *Status {
	if s == nil {
		return nil
	}
	facts := *s
	facts.Ready, facts.Reasoning = readiness.Unknown, "There is no verdict while the cluster's state is not current."
	return &facts
}

// Shed returns a small copy of s, with the same verdict and no names. It returns nil for nil.
func (s *Status) Shed() *Status {
	if s == nil {
		return nil
	}
	shed := *s
	shed.Nodes, shed.NodesCut, shed.Reasoning = nil, true, "The report has no room for the reasons."
	if s.Rolling != Update && s.Rolling != Pool {
		shed.Rolling = ""
	}
	if s.Ready != readiness.Ready && s.Ready != readiness.NotReady {
		shed.Ready = readiness.Unknown
	}
	return &shed
}

// Dead names the nodes that are down. s may be nil.
func (s *Status) Dead() []string {
	if s == nil {
		return nil
	}
	return s.names(Node.Dead)
}

func (s *Status) names(matches func(Node) bool) (names []string) {
	for _, node := range s.Nodes {
		if matches(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// KeepsQuorum reports whether a majority of members would be alive without the nodes that are lost.
// Those that are dead already count as lost too. members is nil if the etcd operator gives no counts.
func (s *Status) KeepsQuorum(members *etcd.Members, lost func(Node) bool) bool {
	total, alive := len(s.Nodes), len(s.Nodes)-len(s.Dead())
	if members != nil {
		// The nodes and the operator each notice a death at their own pace, so the worse news counts.
		total, alive = members.Total, min(alive, members.Healthy)
		if spare := len(s.Nodes) - total; spare > 0 {
			// Nothing says which nodes have no member. So they are taken to be live ones, and a dead node
			// that the operator does not name is taken to hold a member that it counts as healthy.
			unnamed := len(s.names(func(n Node) bool { return n.Dead() && !n.MemberUnhealthy }))
			alive = min(len(s.Nodes)-len(s.Dead())-spare, members.Healthy-unnamed)
		}
	}
	alive -= len(s.names(func(n Node) bool { return !n.Dead() && lost(n) }))
	return alive > total/2
}

// For says whether one node can be replaced, and why. The caller must know that the cluster's state
// is current. cluster is the "etcd" object of the same report.
//
// A dead node stalls any update or rollout, so unlike Ready, the answer for one does not wait for those.
func (s *Status) For(name string, cluster etcd.Status) (readiness.Verdict, string) {
	if why := s.neverReplaceable(cluster.Topology); why != "" {
		return readiness.NotReady, why
	}
	if s.NodesCut {
		return readiness.Unknown, "The report has no room for the names of the etcd nodes."
	}
	all, dead, members := s.names(func(Node) bool { return true }), s.Dead(), cluster.Members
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
	case !s.KeepsQuorum(members, func(Node) bool { return false }):
		if len(all) > members.Total && !s.Nodes[slices.Index(all, name)].MemberUnhealthy {
			return readiness.Unknown, fmt.Sprintf("%s is down, but etcd has %d members on %d nodes. If it still holds one, the others may be no majority: see `etcdctl member list`.",
				name, members.Total, len(all))
		}
		return readiness.NotReady, name + " is down, and the other members are no majority."
	case s.fencingBroken(cluster.Topology):
		return readiness.NotReady, fencingReason
	}
	why := name + " is the one member that is down, and the others have quorum."
	if s.Rolling != "" {
		why += " The control plane may be rolling, so make sure that it is not only rebooting."
	}
	return readiness.Ready, why
}

const fencingReason = "The fencing of the two nodes is degraded: see condition PacemakerHealthCheckDegraded of the Etcd object."

func (s *Status) fencingBroken(topology configv1.TopologyMode) bool {
	return s.FencingDegraded && (topology == configv1.DualReplicaTopologyMode || len(s.Nodes) == 2)
}

func (s *Status) neverReplaceable(topology configv1.TopologyMode) string {
	switch {
	case topology == configv1.ExternalTopologyMode:
		return "The control plane is hosted, so this cluster has no etcd node."
	case topology == configv1.SingleReplicaTopologyMode, len(s.Nodes) == 1:
		return "The cluster has a single etcd node, and taking it out destroys the cluster."
	}
	return ""
}
