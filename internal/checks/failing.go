package checks

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Failing holds while the version operator cannot bring the cluster to what it should be.
const Failing readiness.Name = "Failing"

var failing = &check{
	name:   Failing,
	needs:  []*source.Source{source.ClusterVersion},
	advice: "Repair what ClusterVersion's condition names: oc describe clusterversion version",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, condition := range c.Version.Conditions {
			if (condition.Type == "Failing" || condition.Type == "Invalid") && condition.Status == configv1.ConditionTrue {
				found = append(found, conditionSubject(condition))
			}
		}
		return oldestFirst(found)
	},
}

func conditionSubject(c clusterversion.Condition) readiness.Subject {
	return subject(string(c.Type)+"="+string(c.Status), c.Reason, c.Message, c.Since)
}
