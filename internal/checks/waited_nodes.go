package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Most nodes take an update in well under this time, and those are not worth a write.
const slowNode = 20 * time.Minute

// waitedNodes names the nodes that a rollout waits on. One that is in good time is named only if there is a
// write anyway, and then stays as it is until it has finished.
func (d *decider) waitedNodes(fresh bool) (nodes []readiness.WaitedNode) {
	named := cmp.Or(d.last.Update, &readiness.Update{}).Nodes
	if !d.Has(source.Nodes) {
		return named
	}
	for _, held := range d.nodesInTheWay() {
		node := readiness.WaitedNode{Name: text.Line(held.Name, maxNameBytes), Pool: text.Line(held.Pool, maxNameBytes), Doing: held.Doing, Detail: held.Detail, Since: held.Since}
		var before readiness.WaitedNode
		if i := slices.IndexFunc(named, func(n readiness.WaitedNode) bool { return n.Name == node.Name }); i >= 0 {
			before = named[i]
		}
		began := d.heldSince(held)
		if node.Since.IsZero() {
			node.Since = text.Time(cmp.Or(before.Since, held.Seen))
			began = node.Since
		}
		switch drain := d.DrainOf(held); {
		case !held.Draining:
		case drain == nil:
			node.Holdup = before.Holdup
		default:
			node.Holdup = readiness.Holdup{Pod: text.Line(drain.Pod, maxNameBytes), Budget: text.Line(drain.Budget, maxNameBytes), Why: text.Line(drain.Why, text.MaxLineBytes)}
		}
		if !fresh && before.Doing == node.Doing {
			// The daemon words its complaint anew at each attempt.
			node.Detail = cmp.Or(before.Detail, node.Detail)
		}
		switch {
		case fresh, node.Doing == readiness.Degraded, d.lasted(began, slowNode):
			nodes = append(nodes, node)
		case before.Name != "":
			nodes = append(nodes, before)
		}
	}
	slices.SortFunc(nodes, func(a, b readiness.WaitedNode) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name))
	})
	return slices.Clone(nodes[:min(len(nodes), maxSubjects)])
}

// nodesInTheWay are those that are being updated, and those that use up the limit of a pool that is.
func (d *decider) nodesInTheWay() []source.HeldNode {
	nodes, pools := slices.Clone(d.Nodes.Held), d.findings.byCause[PoolUpdating].held()
	for _, node := range d.Nodes.NotReady {
		if _, held := slices.BinarySearchFunc(d.Nodes.Held, node.Name, source.HeldNode.CompareName); !held {
			nodes = append(nodes, source.HeldNode{Name: node.Name, Pool: node.Pool, Etcd: node.Etcd, Doing: readiness.Down, Since: node.Since})
		}
	}
	return slices.DeleteFunc(nodes, func(node source.HeldNode) bool {
		_, rolls := pools[node.Pool]
		return !rolls && !node.Rolling
	})
}

// noteNodesBehind keeps the last word until the pools have been read.
func (d *decider) noteNodesBehind(next *readiness.Status) {
	if !d.Has(source.Pools) {
		next.NodesBehind, next.PausedPools = d.last.NodesBehind || d.findings.labelledBehind, d.last.PausedPools
		return
	}
	for _, pool := range d.Pools {
		if next.NodesBehind = next.NodesBehind || pool.Behind; pool.Behind && pool.Paused && len(next.PausedPools) < maxSubjects {
			next.PausedPools = append(next.PausedPools, text.Line(pool.Name, maxNameBytes))
		}
	}
}
