package checks

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// PoolPaused holds while a pool is paused, so that its nodes would not take an update.
const PoolPaused readiness.Name = "PoolPaused"

var poolPaused = &check{
	name:   PoolPaused,
	needs:  []*source.Source{source.Pools},
	advice: "Set spec.paused to false, or accept this cause if the pause is planned: oc edit machineconfigpool NAME",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, pool := range c.Pools {
			if pool.Paused {
				found = append(found, subject(pool.Name, "", "", time.Time{}))
			}
		}
		return found
	},
}
