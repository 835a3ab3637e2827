package replace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

const (
	// Real clusters have at most five etcd nodes, and one more while one is being replaced.
	maxNodes = 15
	// maxNamed is how many nodes a reason names.
	maxNamed = 3
)

// Facts is what is known of a cluster now.
type Facts struct {
	// Current is true if the cluster's state is current. There is no verdict in any other.
	Current bool
	// Resync is true if the verdict must rest on these facts alone.
	Resync bool
	// Etcd is the last known decision about etcd.
	Etcd etcd.Status

	// Each of these is nil while its source is not read, and what was last known of it then stays.
	Nodes    *zone.Cluster
	Health   *etcd.Health
	Updating *bool
	Pools    readiness.Source[readiness.Pools]
}

// Decide lays the facts over the last Status, which may be nil and may hold anything. It returns nil
// until the nodes have been read once.
//
// A source that has yet to answer never makes the verdict true. It lets a verdict that is true
// already stand, or every restart of the agent would cost two writes.
func Decide(last *Status, facts Facts) *Status {
	if facts.Nodes == nil && (last == nil || facts.Health == nil && facts.Updating == nil && facts.Pools == readiness.Source[readiness.Pools]{}) {
		if facts.Current && !facts.Resync {
			return last
		}
		return last.WithoutVerdict()
	}
	next := *cmp.Or(last, &Status{})
	next.learnNodes(facts)
	next.learnRollout(facts)
	next.judge(facts, next.Ready == readiness.Ready && !facts.Resync)
	if len(next.Nodes) > maxNodes {
		next.Nodes, next.NodesCut = nil, true
	}
	if !facts.Current {
		return next.WithoutVerdict()
	}
	return &next
}

func (s *Status) learnNodes(facts Facts) {
	unhealthy := s.names(func(n Node) bool { return n.MemberUnhealthy })
	if health := facts.Health; health != nil {
		unhealthy, s.FencingDegraded, s.CountsFrozen = health.Unhealthy, health.FencingDegraded, health.CountsFrozen
	}
	nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(n Node) bool { return n.Missing })
	if facts.Nodes != nil {
		nodes, s.NodesCut = etcdNodes(facts.Nodes), false
	}
	if s.Nodes = nil; s.NodesCut || facts.Etcd.Topology == configv1.ExternalTopologyMode {
		return
	}
	for _, name := range unhealthy {
		// A cloud deletes the Node of a machine that is gone, and its member stays until someone removes it.
		if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == name }) {
			nodes = append(nodes, Node{Name: name, Missing: true})
		}
	}
	for _, node := range nodes {
		node.MemberUnhealthy = slices.Contains(unhealthy, node.Name)
		s.Nodes = append(s.Nodes, node)
	}
	slices.SortFunc(s.Nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
}

func etcdNodes(cluster *zone.Cluster) (nodes []Node) {
	for _, group := range cluster.Groups {
		if group.Etcd {
			node := Node{Name: group.Name, Zone: group.Zone, Ready: group.Ready}
			if zone.IsFaultDomain(node.Zone, cluster.Platform) {
				node.Zone = ""
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *Status) learnRollout(facts Facts) {
	updating, poolRolling := s.Rolling == Update, s.Rolling == Pool
	if facts.Updating != nil {
		updating = *facts.Updating
	}
	pools := facts.Pools
	if pools.Facts != nil {
		poolRolling = pools.Facts.ControlPlaneUpdating
	}
	if pools.Facts != nil || pools.Problem != "" {
		s.PoolsUnchecked = pools.Problem != "" && facts.Etcd.Topology != configv1.ExternalTopologyMode
	}
	switch s.Rolling = ""; {
	case updating:
		s.Rolling = Update
	case poolRolling:
		s.Rolling = Pool
	}
}

// judge sets the verdict. standing is true if it may stay true while a source has yet to answer.
func (s *Status) judge(facts Facts, standing bool) {
	answered := facts.Nodes != nil && facts.Health != nil && facts.Updating != nil && facts.Pools.Facts != nil
	switch obstacles := s.obstacles(facts.Etcd); {
	case len(obstacles) > 0:
		s.Ready, s.Reasoning = readiness.NotReady, strings.Join(obstacles, " ")
	case facts.Etcd.SafeToScale != etcd.Safe, s.CountsFrozen:
		s.Ready, s.Reasoning = readiness.Unknown, "The etcd operator's counts are missing, old or in the middle of a rollout."
	case s.PoolsUnchecked:
		s.Ready, s.Reasoning = readiness.Unknown, "The MachineConfigPools cannot be read, so a rollout of the control plane would go unseen."
	case !answered && !standing:
		s.Ready, s.Reasoning = readiness.Unknown, "A source has not answered yet."
	default:
		s.Ready, s.Reasoning = readiness.Ready, "Any one etcd node can be taken out: all are Ready, etcd can spare a member, and nothing is rolling."
	}
}

func (s *Status) obstacles(cluster etcd.Status) (reasons []string) {
	if why := s.neverReplaceable(cluster.Topology); why != "" {
		return []string{why}
	}
	add := func(applies bool, reason string) {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	notReady := s.names(func(n Node) bool { return !n.Ready && !n.Missing })
	add(len(notReady) > 0, "Not Ready: "+abridge(notReady)+".")
	if members := cluster.Members; members != nil {
		nodes := len(s.names(func(n Node) bool { return !n.Missing }))
		add(nodes < members.Total && !s.NodesCut, fmt.Sprintf("etcd has %d members, and only %d nodes.", members.Total, nodes))
		// The counts are part of a family with other sources, so they can be older than the names.
		unhealthy := s.names(func(n Node) bool { return n.MemberUnhealthy })
		add(len(unhealthy) > members.Total-members.Healthy, "Unhealthy: "+abridge(unhealthy)+".")
		add(cluster.SafeToScale == etcd.NotSafe, fmt.Sprintf("etcd cannot spare a member: %d of %d are healthy.", members.Healthy, members.Total))
	}
	add(s.fencingBroken(cluster.Topology), fencingReason)
	add(s.Rolling == Update, "An update is under way.")
	add(s.Rolling == Pool, "A MachineConfigPool of the control plane is rolling out, or has a node out of service.")
	return reasons
}

func abridge(names []string) string {
	if len(names) > maxNamed {
		return strings.Join(names[:maxNamed], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}
