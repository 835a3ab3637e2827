package quorum

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
)

const (
	// Real clusters have at most five etcd nodes, and one more while one is being replaced.
	maxNodes = 15
	// maxNamed is how many nodes a reason names.
	maxNamed = 3
)

// ReplaceFacts is what is known about a cluster's control plane.
type ReplaceFacts struct {
	// Etcd is the last known decision about etcd.
	Etcd etcd.Status
	// These are true while the MachineConfigPools, or the list of voters, cannot be read.
	PoolsUnchecked, VotersUnchecked bool

	// Each of these is nil until its source has been read, and what was last known of it then stays.
	Nodes                 *zoning.Cluster
	Health                *Health
	Updating, PoolRolling *bool
	// Voters points to 0 for a cluster that does not list them.
	Voters *int
}

// Replace says whether any one etcd node can be taken out. It lays the facts over the last Status, which
// may be nil and may hold anything, and returns nil until the nodes have been read once.
// Whether the facts are recent enough to act on is for the caller to know.
func Replace(last *replace.Status, facts ReplaceFacts) *replace.Status {
	if facts.Nodes == nil && last == nil {
		return nil
	}
	s := *cmp.Or(last, &replace.Status{})
	learnNodes(&s, facts)
	learnRollout(&s, facts)
	if members := facts.Etcd.Members; facts.Voters != nil && members != nil {
		s.Learners = max(0, members.Total-cmp.Or(*facts.Voters, members.Total))
	}
	switch reasons := obstacles(&s, facts.Etcd); {
	case len(reasons) > 0:
		s.Ready, s.Reasoning = readiness.NotReady, strings.Join(reasons, " ")
	case facts.Etcd.SafeToScale != etcd.Safe, s.CountsFrozen:
		s.Ready, s.Reasoning = readiness.Unknown, "The etcd operator's counts are missing, old or in the middle of a rollout."
	case s.PoolsUnchecked:
		s.Ready, s.Reasoning = readiness.Unknown, "The MachineConfigPools cannot be read, so a rollout of the control plane would go unseen."
	case facts.VotersUnchecked:
		s.Ready, s.Reasoning = readiness.Unknown, "ConfigMap openshift-etcd/etcd-endpoints cannot be read, so a member that has no vote would go unseen."
	default:
		s.Ready, s.Reasoning = readiness.Ready, "Any one etcd node can be taken out: all are Ready, etcd can spare a member, and nothing is rolling."
	}
	if len(s.Nodes) > maxNodes {
		s.Nodes, s.NodesCut = nil, true
	}
	return &s
}

func learnRollout(s *replace.Status, facts ReplaceFacts) {
	updating, poolRolling := cmp.Or(facts.Updating, new(s.Rolling == replace.Update)), cmp.Or(facts.PoolRolling, new(s.Rolling == replace.Pool))
	switch s.Rolling, s.PoolsUnchecked = "", facts.PoolsUnchecked; {
	case *updating:
		s.Rolling = replace.Update
	case *poolRolling:
		s.Rolling = replace.Pool
	}
}

func learnNodes(s *replace.Status, facts ReplaceFacts) {
	unhealthy := nodeNames(s, func(n replace.Node) bool { return n.MemberUnhealthy })
	if health := facts.Health; health != nil {
		unhealthy, s.FencingDegraded, s.CountsFrozen = health.Unhealthy, health.FencingDegraded, health.CountsFrozen
	}
	nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(n replace.Node) bool { return n.Missing })
	if facts.Nodes != nil {
		nodes, s.NodesCut = etcdNodes(facts.Nodes), false
	}
	if s.Nodes = nil; s.NodesCut || facts.Etcd.Topology == configv1.ExternalTopologyMode {
		return
	}
	for _, name := range unhealthy {
		// A cloud deletes the Node of a machine that is gone, and its member stays until someone removes it.
		if !slices.ContainsFunc(nodes, func(n replace.Node) bool { return n.Name == name }) {
			nodes = append(nodes, replace.Node{Name: name, Missing: true})
		}
	}
	for _, node := range nodes {
		node.MemberUnhealthy = slices.Contains(unhealthy, node.Name)
		s.Nodes = append(s.Nodes, node)
	}
	slices.SortFunc(s.Nodes, func(a, b replace.Node) int { return cmp.Compare(a.Name, b.Name) })
}

func etcdNodes(cluster *zoning.Cluster) (nodes []replace.Node) {
	for _, group := range cluster.Groups {
		if group.Etcd {
			node := replace.Node{Name: group.Name, Zone: group.Zone, Ready: group.Ready}
			if zoning.IsFaultDomain(node.Zone, cluster.Platform) {
				node.Zone = ""
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func obstacles(s *replace.Status, cluster etcd.Status) (reasons []string) {
	if why := neverReplaceable(s, cluster.Topology); why != "" {
		return []string{why}
	}
	add := func(applies bool, reason string) {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	notReady := nodeNames(s, func(n replace.Node) bool { return !n.Ready && !n.Missing })
	add(len(notReady) > 0, "Not Ready: "+abridge(notReady)+".")
	if members := cluster.Members; members != nil {
		nodes := len(nodeNames(s, func(n replace.Node) bool { return !n.Missing }))
		add(nodes < members.Total && !s.NodesCut, fmt.Sprintf("etcd has %d members, and only %d nodes.", members.Total, nodes))
		// The counts are part of a family with other sources, so they can be older than the names.
		unhealthy := nodeNames(s, func(n replace.Node) bool { return n.MemberUnhealthy })
		add(len(unhealthy) > members.Total-members.Healthy, "Unhealthy: "+abridge(unhealthy)+".")
		add(cluster.SafeToScale == etcd.NotSafe, fmt.Sprintf("etcd cannot spare a member: %d of %d are healthy.", members.Healthy, members.Total))
		// Nothing names the learners, so they are taken to be among the healthy members.
		voters := Operator{Members: members.Total - s.Learners, Healthy: members.Healthy - s.Learners}
		if safe, _ := safety(cluster.Strategy, voters); s.Learners > 0 {
			add(safe != etcd.Safe, fmt.Sprintf("etcd cannot spare a voter: only %d of its %d members vote, since a learner does not.", voters.Members, members.Total))
		}
	}
	add(fencingBroken(s, cluster.Topology), fencingReason)
	add(s.Rolling == replace.Update, "An update is under way.")
	add(s.Rolling == replace.Pool, "A MachineConfigPool of the control plane is rolling out, or has a node out of service.")
	return reasons
}

func abridge(names []string) string {
	if len(names) > maxNamed {
		return strings.Join(names[:maxNamed], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}
