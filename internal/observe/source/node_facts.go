package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// NodeFacts are the facts about a cluster's nodes. Healthy workers are only counted.
type NodeFacts struct {
	Layout []zoning.Node
	Groups []zoning.Group
	// These two are sorted by name.
	NotReady []NotReadyNode
	Held     []HeldNode
	// Clock is the one that gave their dates.
	Clock remote.Clock
}

// NotReadyNode is a node that is not Ready.
type NotReadyNode struct {
	Name, Pool, Zone string
	Etcd, Cordoned   bool
	// Since is the transition time of its Ready condition, or its creation time if it has no such condition yet.
	Since time.Time
}

// HeldNode is a node that is being updated, or is cordoned or under pressure. Each counts against the
// number that its pool lets be out of service.
type HeldNode struct {
	Name, Pool string
	Etcd       bool
	// Rolling is true if it is its pool's rollout that holds it.
	Rolling bool
	// Draining is true until its pods have gone, also if it has been marked degraded meanwhile.
	Draining bool
	Doing    readiness.Activity
	// Detail is what a degraded node says is wrong.
	Detail string
	// Since is zero if the spoke gives no date. Seen is when this process first saw it held, by its own clock.
	Since, Seen time.Time
}

// CompareName is for searching NodeFacts.Held.
func (n HeldNode) CompareName(name string) int { return cmp.Compare(n.Name, name) }

// withSeen returns a copy in which a node keeps its time from the earlier facts, which outlive a watch.
func withSeen(held, earlier []HeldNode, now time.Time) []HeldNode {
	held = slices.Clone(held)
	for i, node := range held {
		held[i].Seen = now
		if j, found := slices.BinarySearchFunc(earlier, node.Name, HeldNode.CompareName); found && earlier[j].Rolling == node.Rolling {
			held[i].Seen = earlier[j].Seen
		}
	}
	return held
}

// reading reduces the nodes to facts. It sorts them, so that the same nodes always give the same facts.
func (nodes nodeSet) reading(clock remote.Clock) Reading {
	counts := map[zoning.NodeState]int{}
	var notReady []NotReadyNode
	var held []HeldNode
	for _, n := range nodes {
		counts[n.NodeState]++
		if n.notReady != nil {
			notReady = append(notReady, *n.notReady)
		}
		if n.held != nil {
			held = append(held, *n.held)
		}
	}
	slices.SortFunc(notReady, func(a, b NotReadyNode) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(held, func(a, b HeldNode) int { return a.CompareName(b.Name) })
	groups := make([]zoning.Group, 0, len(counts))
	for state, count := range counts {
		groups = append(groups, zoning.Group{NodeState: state, Count: count})
	}
	slices.SortFunc(groups, func(a, b zoning.Group) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ZoneID, b.ZoneID), cmp.Compare(flags(a), flags(b)))
	})

	// The layout needs every etcd node, and one worker of each zone.
	var layout []zoning.Node
	zones := 0
	for i, group := range groups {
		firstOfZone := i == 0 || groups[i-1].Zone != group.Zone
		if firstOfZone || group.Etcd {
			layout = append(layout, group.Node)
		}
		if firstOfZone && group.Zone != "" {
			zones++
		}
	}
	if zones > maxZones {
		return failed(remote.TooLarge, fmt.Sprintf("over %d zones", maxZones))
	}
	return Reading{Apply: func(f *Facts) {
		f.Nodes = NodeFacts{layout, groups, notReady, withSeen(held, f.Nodes.Held, time.Now()), clock}
	}}
}

// flags orders the groups of workers that differ only in how they are doing.
func flags(group zoning.Group) (bits int) {
	for i, set := range []bool{group.Ready, group.Cordoned, group.Joining} {
		if set {
			bits |= 1 << i
		}
	}
	return bits
}
