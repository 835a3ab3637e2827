package checks

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// NodeUnavailable holds while a node is in a state in which the machine config operator would never update it,
// and counts it against its pool's limit.
const NodeUnavailable readiness.Name = "NodeUnavailable"

var nodeUnavailable = &check{
	name:  NodeUnavailable,
	needs: []*source.Source{source.Nodes},
	adviceOn: func(nodes []readiness.Subject) string {
		waits := "its pool"
		if slices.ContainsFunc(nodes, func(s readiness.Subject) bool { return s.Detail == runsEtcd }) {
			waits = "the whole update"
		}
		return fillIn("Accept ENTRY if "+waits+" may wait for it, or uncordon or repair each node: oc describe node NAME", NodeUnavailable, nodes)
	},
	find: func(c *cluster) []readiness.Subject {
		var etcd, others []readiness.Subject
		held := c.found.held()
		for _, node := range c.Nodes.Held {
			_, known := held[node.Name]
			// A node with no date may be one of those that the report had no room to name.
			known = known || node.Since.IsZero() && c.found.holds() && c.found.incomplete
			switch {
			case node.Rolling:
			case node.Etcd:
				etcd = append(etcd, subject(node.Name, string(node.Doing), runsEtcd, node.Since))
			case known, c.lasted(c.heldSince(node), nodePatience):
				others = append(others, subject(node.Name, string(node.Doing), "", node.Since))
			}
		}
		return append(oldestFirst(etcd), oldestFirst(others)...)
	},
}

// heldSince is by the agent's clock.
func (c *cluster) heldSince(node source.HeldNode) time.Time {
	if node.Since.IsZero() {
		return node.Seen
	}
	return c.Nodes.Clock.Local(node.Since, c.Now)
}
