// Package replace has the "replace" object of a report: whether a node that runs etcd can be taken out now.
package replace

import "github.com/spokewatch/spokewatch/pkg/readiness"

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
	// Learners is how many of the members have no vote yet.
	Learners int `json:"learners,omitempty"`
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

// Dead names the nodes that are down. s may be nil.
func (s *Status) Dead() (names []string) {
	if s == nil {
		return nil
	}
	for _, node := range s.Nodes {
		if node.Dead() {
			names = append(names, node.Name)
		}
	}
	return names
}
