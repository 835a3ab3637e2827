package checks

import (
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// DrainBlocked holds while a PodDisruptionBudget would keep a node from being drained.
const DrainBlocked readiness.Name = "DrainBlocked"

var drainBlocked = &check{
	name:   DrainBlocked,
	needs:  []*source.Source{source.Budgets, source.Infrastructure},
	advice: "Add replicas or loosen each PodDisruptionBudget so that nodes can drain, or accept ENTRY if the budget is meant to block, as a virtual machine's is.",
	find: func(c *cluster) (found []readiness.Subject) {
		if !c.knowsTopology() || c.SingleNode() {
			return nil
		}
		for _, budget := range c.Budgets {
			found = append(found, subject(budget.Namespace+"/"+budget.Name, "", "", budget.Since))
		}
		return oldestFirst(found)
	},
}
