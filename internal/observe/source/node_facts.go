package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/zoning"
)

// NodeFacts are the facts about a cluster's nodes. Healthy workers are only counted.
type NodeFacts struct {
	Layout   []zoning.Node
	Groups   []zoning.Group
	NotReady []NotReadyNode
}

// NotReadyNode is a node that is not Ready.
type NotReadyNode struct {
	Name string
	Etcd bool
	// Since is the transition time of its Ready condition, or its creation time if it has no such condition yet.
	Since time.Time
}

// reading reduces the nodes to facts. It sorts them, so that the same nodes always give the same facts.
func (nodes nodeSet) reading() Reading {
	counts := map[zoning.NodeState]int{}
	var notReady []NotReadyNode
	for _, n := range nodes {
		counts[n.NodeState]++
		if !n.since.IsZero() {
			notReady = append(notReady, NotReadyNode{n.name, n.Etcd, n.since})
		}
	}
	slices.SortFunc(notReady, func(a, b NotReadyNode) int { return cmp.Compare(a.Name, b.Name) })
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
	return Reading{Apply: func(f *Facts) { f.Nodes = NodeFacts{layout, groups, notReady} }}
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
