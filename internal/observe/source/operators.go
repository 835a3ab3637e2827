package source

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterOperators tell which operators are unhealthy, and which block an upgrade.
var ClusterOperators = &Source{
	Name:   "ClusterOperators",
	Rights: mayFollow("config.openshift.io", "clusteroperators"),
	Watch:  watchAll("/apis/config.openshift.io/v1/clusteroperators", readOperator, func(f *Facts, all []Operator) { f.Operators = all }),
	// A credential that may list them and not watch them still learns at once who blocks an upgrade.
	Trigger: upgradeableDigest,
}

// Operator is a ClusterOperator that is not at rest and healthy.
type Operator struct {
	Name string
	// Conditions are only those that differ from a healthy operator's.
	Conditions Conditions
}

// operatorObject leaves out the related objects and managed fields, which are most of a ClusterOperator.
type operatorObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

var healthyOperator = map[string]metav1.ConditionStatus{"Available": "True", "Degraded": "False", "Progressing": "False", "Upgradeable": "True"}

func readOperator(object *operatorObject) (name string, kept *Operator) {
	name = object.Metadata.Name
	unusual := keepConditions(object.Status.Conditions, func(c condition) bool {
		healthy, known := healthyOperator[c.Type]
		return known && c.Status != healthy
	})
	if len(unusual) == 0 {
		return name, nil
	}
	return name, &Operator{Name: name, Conditions: unusual}
}
