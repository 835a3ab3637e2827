package rehearse

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/eviction"
)

// A drain evicts a node's pods all at once, and the scheduler places their replacements in any order. So a
// deadlock is reported if some order could lead to one. It takes as many replacements that never become
// ready as the budget allows disruptions, and one more pod that is still to go.

func (d *drain) findDeadlocks() {
	var budgets []*eviction.Budget
	under := map[*eviction.Budget][]*move{}
	for _, m := range d.moves {
		if b := m.budget; b != nil {
			if under[b] = append(under[b], m); len(under[b]) == 1 {
				budgets = append(budgets, b)
			}
		}
	}
	for _, b := range budgets {
		d.findDeadlock(b, under[b])
	}
}

func (d *drain) findDeadlock(b *eviction.Budget, pods []*move) {
	allowed := int(b.Allowed)
	if allowed == 0 || len(pods) <= allowed {
		return
	}
	// The pods that use up the budget and the one that is refused take no room, which leaves this many that can.
	placedSiblings := len(pods) - allowed - 1
	var stranded []*move
	whys := map[*move]string{}
	for _, m := range pods {
		if whys[m] = d.whyStranded(m, placedSiblings); whys[m] != "" && m.Ready() {
			stranded = append(stranded, m)
		}
	}
	if len(stranded) < allowed {
		return
	}
	// The pod to name as refused is one that is not needed to use up the budget.
	refused := pods[slices.IndexFunc(pods, func(m *move) bool { return !slices.Contains(stranded[:allowed], m) })]
	d.find(Deadlock, refused.pod, fmt.Sprintf("budget %s would refuse it once %s has gone, %s", b, stranded[0].Name, whys[stranded[0]]))
}

// whyStranded says why a pod's replacement may never become ready while the node is cordoned, or is empty.
func (d *drain) whyStranded(m *move, placedSiblings int) string {
	if why := d.whyUnplaced(m, placedSiblings); why != "" {
		return why
	}
	// A StatefulSet, by default, starts no pod until all those before it are ready.
	set, ordinal := m.ordinal()
	for before := range ordinal {
		name := set + "-" + strconv.Itoa(before)
		other, exists := d.ordered[types.NamespacedName{Namespace: m.Namespace, Name: name}]
		i := slices.IndexFunc(d.moves, func(m *move) bool { return m.pod == other })
		if exists && (other == nil || !other.Ready()) || i >= 0 && d.whyUnplaced(d.moves[i], placedSiblings) != "" {
			return "whose replacement would wait for " + name
		}
	}
	return ""
}

// ordinal gives the name of the pod's StatefulSet and its place there. The name is empty for any other pod.
func (p *pod) ordinal() (set string, ordinal int) {
	if owner := p.Owners.Of("apps", "StatefulSet"); owner != nil {
		if ordinal, err := strconv.ParseUint(strings.TrimPrefix(p.Name, owner.Name+"-"), 10, 16); err == nil {
			return owner.Name, int(ordinal)
		}
	}
	return "", 0
}

func (d *drain) whyUnplaced(m *move, placedSiblings int) string {
	switch {
	case m.Controller() == nil:
		return "which nothing replaces"
	case m.returns:
		return ""
	case len(m.targets) == 0:
		return "whose replacement has no other node: " + m.misfits.String()
	case d.VolumesUnread && len(m.claims) > 0:
		return "whose volumes could not be read, and may tie it to this node"
	case d.mayBeCrowdedOut(m, placedSiblings):
		return "whose replacement may find the other nodes taken by pods of this one"
	}
	return ""
}

// mayBeCrowdedOut reports whether the node's other pods could fill every node that would take this one. Each
// of them goes to one node only, so they cannot if filling those nodes takes more pods than there are.
func (d *drain) mayBeCrowdedOut(m *move, placedSiblings int) bool {
	needed, rivals := 0, map[*move]bool{}
	for target := range m.targets {
		var others, kin []*move
		for _, other := range d.moves {
			switch {
			case other == m || !other.targets[target]:
			case m.budget != nil && other.budget == m.budget:
				kin = append(kin, other)
			default:
				others = append(others, other)
			}
		}
		fewest, possible := fewestToFill(target, m, others, kin, placedSiblings)
		if needed += fewest; !possible || needed > len(d.moves) {
			return false
		}
		for _, other := range others {
			rivals[other] = true
		}
	}
	return needed <= len(rivals)+placedSiblings
}

// fewestToFill counts how many of the others, and of at most maxKin of its kin, it takes to leave no room on a node for m.
func fewestToFill(n *node, m *move, others, kin []*move, maxKin int) (fewest int, possible bool) {
	clashes := func(other *move) bool { return m.clashes(other.pod) }
	if slices.ContainsFunc(others, clashes) || maxKin > 0 && slices.ContainsFunc(kin, clashes) {
		return 1, true
	}
	for name, amount := range m.requests {
		largestFirst := func(moves []*move) []*move {
			return slices.SortedFunc(slices.Values(moves), func(a, b *move) int { return cmp.Compare(b.requests[name], a.requests[name]) })
		}
		spare := n.free[name] - amount
		for i, rival := range largestFirst(slices.Concat(others, largestFirst(kin)[:min(len(kin), maxKin)])) {
			if spare -= rival.requests[name]; spare < 0 {
				if !possible || i+1 < fewest {
					fewest, possible = i+1, true
				}
				break
			}
		}
	}
	return fewest, possible
}
