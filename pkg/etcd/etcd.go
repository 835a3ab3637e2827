// Package etcd has the "etcd" object of a report: the scaling strategy that fits a cluster, and whether
// its etcd can be scaled safely now. The strategies have the names that OpenShift's etcd operator gives them.
package etcd

import (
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

// Safety is the value of the etcd-safe-to-scale label.
type Safety string

// The answers to whether scaling is safe.
const (
	Safe          Safety = "true"
	NotSafe       Safety = "false"
	SafetyUnknown Safety = "unknown"
)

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
