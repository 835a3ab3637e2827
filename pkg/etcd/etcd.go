// Package etcd recommends the etcd scaling strategy that fits a cluster, and says whether its etcd
// can be scaled safely now. The strategies have the names that OpenShift's etcd operator gives them.
package etcd

import (
	"fmt"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Strategy is the value of the etcd-scaling-strategy label.
type Strategy string

// The strategies.
const (
	HA               Strategy = "HAScalingStrategy"
	DelayedHA        Strategy = "DelayedHAScalingStrategy"
	TwoNode          Strategy = "TwoNodeScalingStrategy"
	DelayedTwoNode   Strategy = "DelayedTwoNodeScalingStrategy"
	Unsafe           Strategy = "UnsafeScalingStrategy"
	BootstrapInPlace Strategy = "BootstrapInPlaceStrategy"
)

// BootstrapInPlace has no entry, since its bootstrap member never leaves.
var membersBeforeBootstrapLeaves = map[Strategy]int{HA: 4, DelayedHA: 3, TwoNode: 3, DelayedTwoNode: 2, Unsafe: 2}

// Safety is the value of the etcd-safe-to-scale label.
type Safety string

// The answers to whether scaling is safe.
const (
	Safe          Safety = "true"
	NotSafe       Safety = "false"
	SafetyUnknown Safety = "unknown"
)

// Cluster is a complete reading of a running spoke.
type Cluster struct {
	Topology configv1.TopologyMode
	// Delayed is what IsDelayed says of the openshift-etcd namespace.
	Delayed  bool
	Operator Operator
}

// Status is the decision about a cluster's etcd, and the "etcd" object of its report.
type Status struct {
	Topology configv1.TopologyMode `json:"topology,omitempty"`
	// Strategy is the recommendation. It is empty for a hosted control plane.
	Strategy Strategy `json:"strategy,omitempty"`
	// EffectiveStrategy is what the operator runs, which differs under UnsafeOverride.
	EffectiveStrategy Strategy `json:"effectiveStrategy,omitempty"`
	UnsafeOverride    bool     `json:"unsafeOverride,omitempty"`
	// SafeToScale is empty until the cluster is installed.
	SafeToScale Safety `json:"safeToScale,omitempty"`
	// Members is nil when the operator gives no counts.
	Members *Members `json:"members,omitempty"`
	// Defragmentation is true if the topology has it. ConfigMap etcd-disable-defrag, which is not read, turns it off.
	Defragmentation bool `json:"defragmentation"`
	// BootstrapMembers is how many members there must be, the bootstrap member included, before it may leave.
	BootstrapMembers int    `json:"bootstrapMembers,omitempty"`
	Reasoning        string `json:"reasoning"`
}

// Members counts etcd's members. The operator counts a learner, which has no vote yet, as healthy.
type Members struct {
	Total   int `json:"total"`
	Healthy int `json:"healthy"`
	Quorum  int `json:"quorum"`
	// ToleratedFailures is how many more may fail before quorum is lost.
	ToleratedFailures int `json:"toleratedFailures"`
}

// IsDelayed reports whether the annotations of the openshift-etcd namespace ask for a delayed bootstrap.
func IsDelayed(namespaceAnnotations map[string]string) bool {
	_, current := namespaceAnnotations["openshift.io/delayed-bootstrap"]
	_, older := namespaceAnnotations["openshift.io/delayed-ha-bootstrap"]
	return current || older
}

// Decide judges a running cluster.
func Decide(cluster Cluster) Status {
	topology := configv1.TopologyMode(text.Name(string(cluster.Topology)))
	var status Status
	switch topology {
	case configv1.ExternalTopologyMode:
		return Status{Topology: topology, Reasoning: "The control plane is hosted, so this cluster runs no etcd."}
	case configv1.SingleReplicaTopologyMode:
		status = recommend(Unsafe, "A single control-plane node has no quorum to protect.")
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
		status.Members = &Members{Total: operator.Members, Healthy: operator.Healthy, Quorum: quorum, ToleratedFailures: max(0, operator.Healthy-quorum)}
	}
	var why string
	status.SafeToScale, why = safety(status.Strategy, operator)
	status.Reasoning += " " + why
	if operator.UnsafeOverride {
		status.UnsafeOverride, status.EffectiveStrategy = true, Unsafe
		status.Reasoning += " An unsupported override makes the operator run " + string(Unsafe) + " regardless."
	}
	status.noteDefragmentation()
	return status
}

func (s *Status) noteDefragmentation() {
	if s.Defragmentation {
		s.Reasoning += " Defragmentation applies, unless ConfigMap etcd-disable-defrag turns it off."
	}
}

// Labels returns the topology and etcd labels, all valid.
func (s Status) Labels() map[string]string {
	labels := map[string]string{}
	text.SetLabel(labels, wellknown.LabelTopology, string(s.Topology))
	text.SetLabel(labels, wellknown.LabelEtcdScalingStrategy, string(s.Strategy))
	text.SetLabel(labels, wellknown.LabelEtcdSafeToScale, string(s.SafeToScale))
	if s.UnsafeOverride {
		labels[wellknown.LabelEtcdUnsafeOverride] = "true"
	}
	return labels
}

func recommend(strategy Strategy, reasoning string) Status {
	return Status{Strategy: strategy, EffectiveStrategy: strategy, BootstrapMembers: membersBeforeBootstrapLeaves[strategy], Reasoning: reasoning}
}

func recommendTwoNode(delayed bool) Status {
	if delayed {
		return recommend(DelayedTwoNode, "The control plane is two nodes with fencing, and its bootstrap is delayed.")
	}
	return recommend(TwoNode, "The control plane is two nodes with fencing.")
}

func recommendHA(delayed bool) Status {
	if delayed {
		return recommend(DelayedHA, "The control plane is highly available, and its bootstrap is delayed.")
	}
	return recommend(HA, "The control plane is highly available.")
}

func safety(strategy Strategy, operator Operator) (Safety, string) {
	switch {
	case strategy == Unsafe:
		return Safe, "This strategy puts no condition on scaling, which does not approve removing the node."
	case operator.Members == 0:
		return SafetyUnknown, "The operator gives no member counts."
	case operator.CountsFrozen:
		return SafetyUnknown, "The operator's member controller is degraded, so its counts may be old."
	case operator.RollingOut:
		return SafetyUnknown, "A revision is rolling out, and members restart in turn."
	}
	// Quorum and one more, so that the change itself may cost a member.
	needed := operator.Members/2 + 2
	switch {
	case strategy == HA || strategy == DelayedHA:
		needed = max(needed, 3)
	case operator.Members == 2:
		// Fencing, not a spare member, protects a two-node cluster.
		needed = 2
	}
	why := fmt.Sprintf("Scaling needs %d healthy members, and %d of %d are.", needed, operator.Healthy, operator.Members)
	if operator.Healthy < needed {
		return NotSafe, why
	}
	return Safe, why
}
