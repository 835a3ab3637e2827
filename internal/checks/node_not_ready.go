package checks

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// NodeNotReady holds while an etcd node is not Ready, or another node has not been for some minutes.
const NodeNotReady readiness.Name = "NodeNotReady"

var nodeNotReady = &check{
	name:   NodeNotReady,
	needs:  []*source.Source{source.Nodes},
	advice: "Accept ENTRY if the update can do without, or bring each node back or replace it: oc describe node NAME",
	find:   findNotReadyNodes,
}

// A node that joins or reboots is not Ready for a few minutes.
const nodePatience = 5 * time.Minute

func findNotReadyNodes(c *cluster) []readiness.Subject {
	var etcd, others []readiness.Subject
	for _, node := range c.Nodes.NotReady {
		switch before := c.found.sighting(node.Name); {
		case node.Etcd:
			etcd = append(etcd, subject(node.Name, "", "runs etcd", node.Since))
		case before != nil && before.goneAt.IsZero():
			// A move between Unknown and False dates a node's condition afresh, which earns it no new patience.
			others = append(others, subject(node.Name, "", "", before.Since))
		case c.lasted(node.Since, nodePatience):
			others = append(others, subject(node.Name, "", "", node.Since))
		}
	}
	// The etcd nodes go first, so that they are named however many workers are down.
	return append(oldestFirst(etcd), oldestFirst(others)...)
}
