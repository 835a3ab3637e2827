package checks

import (
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// DrainBlocked holds while a PodDisruptionBudget would keep a node from being drained.
const DrainBlocked readiness.Name = "DrainBlocked"

var drainBlocked = &check{
	name:   DrainBlocked,
	needs:  []*source.Source{source.Budgets, source.Infrastructure},
	advice: "Repair the pods, add replicas, or change each PodDisruptionBudget so that nodes can drain, or accept ENTRY if the budget is meant to block.",
	find: func(c *cluster) (found []readiness.Subject) {
		if !c.knowsTopology() || c.SingleNode() {
			return nil
		}
		for _, hold := range c.Budgets.Holds {
			detail := ""
			if hold.Pod != "" {
				detail = "pod " + hold.Pod + onNode(hold.Node) + hold.Why
			}
			found = append(found, subject(hold.Budget, string(hold.Reason), detail, hold.Since))
		}
		return oldestFirst(found)
	},
	unclear: func(f *source.Facts) string {
		if !f.Budgets.NeedPods || f.SingleNode() {
			return ""
		}
		return "Only its pods can tell whether a budget would block a drain, and listing them is forbidden. Let the user list pods, or run spokewatch enroll again."
	},
}

func onNode(name string) string { return " on node " + name + ": " }

// suspectBudgets names the blocking budgets that may be what a rollout waits on, where no pod has shown what is.
func suspectBudgets(cause *readiness.Cause, nodes []readiness.WaitedNode) (names []string) {
	if cause == nil {
		return nil
	}
	for _, budget := range cause.Subjects {
		mayHold := func(n readiness.WaitedNode) bool {
			return (n.Doing == readiness.Draining || n.Doing == readiness.Degraded) && n.Pod == "" && (budget.Detail == "" || strings.Contains(budget.Detail, onNode(n.Name)))
		}
		if len(nodes) == 0 || slices.ContainsFunc(nodes, mayHold) {
			names = append(names, budget.Name)
		}
	}
	return names
}
