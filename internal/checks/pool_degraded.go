package checks

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// PoolDegraded holds while a pool cannot bring its nodes to their configuration.
const PoolDegraded readiness.Name = "PoolDegraded"

// buildFailed is the condition of a pool whose layered image cannot be built.
const buildFailed = "ImageBuildDegraded"

var poolDegraded = &check{
	name:   PoolDegraded,
	needs:  []*source.Source{source.Pools},
	advice: "Repair the nodes or the configuration that each pool names: oc describe machineconfigpool NAME",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, pool := range c.Pools {
			degraded := cmp.Or(pool.Conditions.Find("Degraded", metav1.ConditionTrue), pool.Conditions.Find(buildFailed, metav1.ConditionTrue))
			if degraded == nil {
				continue
			}
			// The reasons of a pool's conditions count its nodes, so the condition that says why stands in for one.
			var reason string
			for _, kind := range []string{"PinnedImageSetsDegraded", "RenderDegraded", "NodeDegraded", buildFailed} {
				if pool.Conditions.Find(kind, metav1.ConditionTrue) != nil {
					reason = kind
				}
			}
			found = append(found, subject(pool.Name, reason, "", degraded.Since))
		}
		return oldestFirst(found)
	},
}
