package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// reading reduces the nodes to facts. It sorts them, so that the same nodes always give the same facts.
func (nodes nodeSet) reading() Reading {
	counts := map[zone.NodeState]int{}
	var notReady readiness.Nodes
	for _, n := range nodes {
		counts[n.NodeState]++
		if !n.since.IsZero() {
			notReady = notReady.Merge(readiness.NotReadyNode(n.name, n.Etcd, n.since))
		}
	}
	groups := make([]zone.Group, 0, len(counts))
	for state, count := range counts {
		groups = append(groups, zone.Group{NodeState: state, Count: count})
	}
	slices.SortFunc(groups, func(a, b zone.Group) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ZoneID, b.ZoneID), cmp.Compare(flags(a), flags(b)))
	})

	// The layout needs every etcd node, and one worker of each zone.
	var layout []zone.Node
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
	return Reading{Apply: func(f *Facts) { f.Nodes, f.NodeGroups, f.NotReady = layout, groups, notReady }}
}

// flags orders the groups of workers that differ only in how they are doing.
func flags(group zone.Group) (bits int) {
	for i, set := range []bool{group.Ready, group.Cordoned, group.Joining} {
		if set {
			bits |= 1 << i
		}
	}
	return bits
}
