package checks

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// PoolUpdating holds while a pool rolls a configuration or an image out to its nodes.
const PoolUpdating readiness.Name = "PoolUpdating"

var poolUpdating = &check{
	name:   PoolUpdating,
	needs:  []*source.Source{source.Pools, source.Nodes},
	passes: true,
	advice: "Let each pool's nodes finish, and follow them: oc get machineconfigpools",
	find: func(c *cluster) (found []readiness.Subject) {
		held, busy := c.found.held(), map[string]bool{}
		for _, node := range c.Nodes.Held {
			busy[node.Pool] = busy[node.Pool] || node.Rolling
		}
		for _, pool := range c.Pools {
			updating := pool.Conditions.Find("Updating", metav1.ConditionTrue)
			// Under equal names, nothing else shows a rollout between one node and the next.
			_, began := held[pool.Name]
			goesOn := began && updating != nil && pool.Updated < pool.Machines
			if busy[pool.Name] || (pool.Behind || goesOn) && !pool.Paused {
				found = append(found, subject(pool.Name, "", "", cmp.Or(updating, &source.Condition{}).Since))
			}
			delete(busy, pool.Name)
		}
		// The nodes of a hosted cluster are updated in place without a pool.
		for name, rolling := range busy {
			if rolling {
				found = append(found, subject(name, "", "", time.Time{}))
			}
		}
		return oldestFirst(found)
	},
}
