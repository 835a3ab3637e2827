package checks

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// PoolPaused holds while a pool is paused, so that its nodes would not take an update.
const PoolPaused readiness.Name = "PoolPaused"

var poolPaused = &check{
	name:    PoolPaused,
	needs:   []*source.Source{source.Pools},
	hangsOn: source.IsControlPlanePool,
	adviceOn: func(pools []readiness.Subject) string {
		if slices.ContainsFunc(pools, func(s readiness.Subject) bool { return source.IsControlPlanePool(s.Name) }) {
			return fillIn("Set spec.paused to false, since no update ends while the control plane's pool is paused: oc edit machineconfigpool NAME", PoolPaused, pools)
		}
		return fillIn("Accept ENTRY if the pause is planned, or set spec.paused to false: oc edit machineconfigpool NAME", PoolPaused, pools)
	},
	find: func(c *cluster) (found []readiness.Subject) {
		for _, pool := range c.Pools {
			if pool.Paused {
				found = append(found, subject(pool.Name, "", "", time.Time{}))
			}
		}
		return found
	},
}
