package source

import (
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

// ClusterOperators tell which operators are unhealthy, and which block an upgrade.
var ClusterOperators = &Source{
	Name:   "ClusterOperators",
	Rights: mayFollow("config.openshift.io", "clusteroperators"),
	Watch:  watchAll("/apis/config.openshift.io/v1/clusteroperators", readOperator, func(f *Facts, all []Operator) { f.Operators = all }),
	// A credential that may list them and not watch them still learns at once who blocks an upgrade.
	Trigger: upgradeableDigest,
}

// Operator is a ClusterOperator that gives its version, or is not at rest and healthy.
type Operator struct {
	Name string
	// Version is the release that it has finished updating to.
	Version string
	// Conditions are only those that differ from a healthy operator's.
	Conditions Conditions
}

// operatorObject leaves out the related objects and managed fields, which are most of a ClusterOperator.
type operatorObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Conditions []condition               `json:"conditions"`
		Versions   []configv1.OperandVersion `json:"versions"`
	} `json:"status"`
}

var healthyOperator = map[string]metav1.ConditionStatus{"Available": "True", "Degraded": "False", "Progressing": "False", "Upgradeable": "True"}

func readOperator(object *operatorObject) (name string, kept *Operator) {
	name = object.Metadata.Name
	unusual := keepConditions(object.Status.Conditions, func(c condition) bool {
		healthy, known := healthyOperator[c.Type]
		return known && c.Status != healthy
	})
	var version string
	for _, operand := range object.Status.Versions {
		if operand.Name == "operator" {
			version = text.Name(operand.Version)
		}
	}
	if len(unusual) == 0 && version == "" {
		return name, nil
	}
	return name, &Operator{Name: name, Version: version, Conditions: unusual}
}
