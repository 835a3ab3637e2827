// Package quorum judges a cluster's etcd: which scaling strategy fits it, whether it can be scaled now,
// and whether one of its nodes can be replaced.
package quorum

import (
	"fmt"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/etcd"
)

// BootstrapInPlace has no entry, since its bootstrap member never leaves.
var membersBeforeBootstrapLeaves = map[etcd.Strategy]int{etcd.HA: 4, etcd.DelayedHA: 3, etcd.TwoNode: 3, etcd.DelayedTwoNode: 2, etcd.Unsafe: 2}

// Cluster is a complete reading of a running spoke.
type Cluster struct {
	Topology configv1.TopologyMode
	// Delayed is what IsDelayed says of the openshift-etcd namespace.
	Delayed  bool
	Operator Operator
}

// IsDelayed reports whether the annotations of the openshift-etcd namespace ask for a delayed bootstrap.
func IsDelayed(namespaceAnnotations map[string]string) bool {
	_, current := namespaceAnnotations["openshift.io/delayed-bootstrap"]
	_, older := namespaceAnnotations["openshift.io/delayed-ha-bootstrap"]
	return current || older
}

// Decide judges a running cluster.
func Decide(cluster Cluster) etcd.Status {
	topology := configv1.TopologyMode(text.Name(string(cluster.Topology)))
	var status etcd.Status
	switch topology {
	case configv1.ExternalTopologyMode:
		return etcd.Status{Topology: topology, Reasoning: "The control plane is hosted, so this cluster runs no etcd."}
	case configv1.SingleReplicaTopologyMode:
		status = recommend(etcd.Unsafe, "A single control-plane node has no quorum to protect.")
	case configv1.DualReplicaTopologyMode:
		status = recommendTwoNode(cluster.Delayed)
	default:
		status = recommendHA(cluster.Delayed)
	}
	status.Topology = topology
	status.Defragmentation = topology == configv1.HighlyAvailableTopologyMode ||
		topology == configv1.HighlyAvailableArbiterMode || topology == configv1.DualReplicaTopologyMode

	operator := cluster.Operator
	if operator.Members > 0 {
		quorum := operator.Members/2 + 1
		status.Members = &etcd.Members{Total: operator.Members, Healthy: operator.Healthy, Quorum: quorum, ToleratedFailures: max(0, operator.Healthy-quorum)}
	}
	var why string
	status.SafeToScale, why = safety(status.Strategy, operator)
	status.Reasoning += " " + why
	if operator.UnsafeOverride {
		status.UnsafeOverride, status.EffectiveStrategy = true, etcd.Unsafe
		status.Reasoning += " An unsupported override makes the operator run " + string(etcd.Unsafe) + " regardless."
	}
	noteDefragmentation(&status)
	return status
}

func noteDefragmentation(s *etcd.Status) {
	if s.Defragmentation {
		s.Reasoning += " Defragmentation applies, unless ConfigMap etcd-disable-defrag turns it off."
	}
}

func recommend(strategy etcd.Strategy, reasoning string) etcd.Status {
	return etcd.Status{Strategy: strategy, EffectiveStrategy: strategy, BootstrapMembers: membersBeforeBootstrapLeaves[strategy], Reasoning: reasoning}
}

func recommendTwoNode(delayed bool) etcd.Status {
	if delayed {
		return recommend(etcd.DelayedTwoNode, "The control plane is two nodes with fencing, and its bootstrap is delayed.")
	}
	return recommend(etcd.TwoNode, "The control plane is two nodes with fencing.")
}

func recommendHA(delayed bool) etcd.Status {
	if delayed {
		return recommend(etcd.DelayedHA, "The control plane is highly available, and its bootstrap is delayed.")
	}
	return recommend(etcd.HA, "The control plane is highly available.")
}

func safety(strategy etcd.Strategy, operator Operator) (etcd.Safety, string) {
	switch {
	case strategy == etcd.Unsafe:
		return etcd.Safe, "This strategy puts no condition on scaling, which does not approve removing the node."
	case operator.Members == 0:
		return etcd.SafetyUnknown, "The operator gives no member counts."
	case operator.CountsFrozen:
		return etcd.SafetyUnknown, "The operator's member controller is degraded, so its counts may be old."
	case operator.RollingOut:
		return etcd.SafetyUnknown, "A revision is rolling out, and members restart in turn."
	}
	// Quorum and one more, so that the change itself may cost a member.
	needed := operator.Members/2 + 2
	switch {
	case strategy == etcd.HA || strategy == etcd.DelayedHA:
		needed = max(needed, 3)
	case operator.Members == 2:
		// Fencing, not a spare member, protects a two-node cluster.
		needed = 2
	}
	why := fmt.Sprintf("Scaling needs %d healthy members, and %d of %d are.", needed, operator.Healthy, operator.Members)
	if operator.Healthy < needed {
		return etcd.NotSafe, why
	}
	return etcd.Safe, why
}
