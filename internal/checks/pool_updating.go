package checks

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// PoolUpdating holds while a pool rolls a configuration out to its nodes.
const PoolUpdating readiness.Name = "PoolUpdating"

var poolUpdating = &check{
	name:   PoolUpdating,
	needs:  []*source.Source{source.Pools},
	passes: true,
	advice: "Let each pool's nodes finish, and follow them: oc get machineconfigpools",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, pool := range c.Pools {
			if pool.Behind && !pool.Paused {
				rolling := cmp.Or(pool.Conditions.Find("Updating", metav1.ConditionTrue), &source.Condition{})
				found = append(found, subject(pool.Name, "", "", rolling.Since))
			}
		}
		return oldestFirst(found)
	},
}
