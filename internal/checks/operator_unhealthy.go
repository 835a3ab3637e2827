package checks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// OperatorUnhealthy holds while a ClusterOperator is degraded, or does not say that it is available.
const OperatorUnhealthy readiness.Name = "OperatorUnhealthy"

var operatorUnhealthy = &check{
	name:   OperatorUnhealthy,
	needs:  []*source.Source{source.ClusterOperators},
	advice: "Accept ENTRY if the update can do without, or repair each operator, starting from its conditions: oc describe clusteroperator NAME",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, operator := range c.Operators {
			if down := operator.Conditions.Find("Available", metav1.ConditionFalse); down != nil {
				found = append(found, subject(operator.Name, down.Reason, "not available", down.Since))
			} else if silent := operator.Conditions.Find("Available", metav1.ConditionUnknown); silent != nil {
				found = append(found, subject(operator.Name, silent.Reason, "not known to be available", silent.Since))
			} else if degraded := operator.Conditions.Find("Degraded", metav1.ConditionTrue); degraded != nil {
				found = append(found, subject(operator.Name, degraded.Reason, "degraded", degraded.Since))
			}
		}
		return oldestFirst(found)
	},
}
