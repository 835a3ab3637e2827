package checks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// OperatorNotUpgradeable holds while a ClusterOperator objects to the next minor version.
const OperatorNotUpgradeable readiness.Name = "OperatorNotUpgradeable"

var operatorNotUpgradeable = &check{
	name:      OperatorNotUpgradeable,
	needs:     []*source.Source{source.ClusterOperators},
	enforced:  true,
	minorOnly: true,
	advice:    "Do what each operator's Upgradeable condition asks: oc describe clusteroperator NAME",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, operator := range c.Operators {
			if objection := operator.Conditions.Find("Upgradeable", metav1.ConditionFalse); objection != nil {
				found = append(found, subject(operator.Name, objection.Reason, objection.Message, objection.Since))
			}
		}
		return oldestFirst(found)
	},
}
