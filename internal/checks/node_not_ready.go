package checks

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// NodeNotReady holds while an etcd node is not Ready, or another node has not been for some minutes, or
// together with its whole zone or with every worker.
const NodeNotReady readiness.Name = "NodeNotReady"

var nodeNotReady = &check{
	name:   NodeNotReady,
	needs:  []*source.Source{source.Nodes},
	advice: "Accept ENTRY if the update can do without, or bring each node back or replace it: oc describe node NAME",
	find:   findNotReadyNodes,
}

// A node that joins or reboots is out of service for a few minutes.
const nodePatience = 5 * time.Minute

// runsEtcd is the detail of a control-plane node.
const runsEtcd = "runs etcd"

func findNotReadyNodes(c *cluster) []readiness.Subject {
	var etcd, others []readiness.Subject
	held, outage := c.found.held(), c.outage()
	for _, node := range c.Nodes.NotReady {
		inOutage := !node.Cordoned && (outage.WorkersDown || slices.ContainsFunc(outage.Zones, func(z zone.Zone) bool { return z.Down && z.Name == node.Zone }))
		switch before, known := held[node.Name]; {
		case node.Etcd:
			etcd = append(etcd, subject(node.Name, "", runsEtcd, node.Since))
		case known:
			// A move between Unknown and False dates a node's condition afresh, which earns it no new patience.
			others = append(others, subject(node.Name, "", "", before.Since))
		case inOutage, c.lasted(c.Nodes.Clock.Local(node.Since, c.Now), nodePatience):
			others = append(others, subject(node.Name, "", "", node.Since))
		}
	}
	// The etcd nodes go first, so that they are named however many workers are down.
	return append(oldestFirst(etcd), oldestFirst(others)...)
}

// outage says which zones are down, as the report would.
func (c *cluster) outage() zone.Status {
	if len(c.Nodes.NotReady) == 0 || !c.Has(source.Infrastructure) {
		return zone.Status{}
	}
	nodes := zoning.Cluster{Nodes: c.Nodes.Layout, Groups: c.Nodes.Groups, Topology: c.Topology, Platform: c.Platform}
	return zoning.Decide(nodes, zoning.Record{Last: c.LastZones})
}
