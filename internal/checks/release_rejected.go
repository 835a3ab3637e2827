package checks

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// ReleaseRejected holds while the cluster refuses the release that was asked for.
const ReleaseRejected readiness.Name = "ReleaseRejected"

var releaseRejected = &check{
	name:   ReleaseRejected,
	needs:  []*source.Source{source.ClusterVersion},
	advice: "Remove what the cluster objects to, or withdraw the request: oc adm upgrade --clear",
	find: func(c *cluster) []readiness.Subject {
		if condition := c.Version.Condition("ReleaseAccepted"); condition.Status == configv1.ConditionFalse {
			return []readiness.Subject{conditionSubject(condition)}
		}
		return nil
	},
}
