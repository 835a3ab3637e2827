package source

import "github.com/spokewatch/spokewatch/pkg/readiness"

// ClusterOperators tell which operators are unhealthy, and which block an upgrade.
var ClusterOperators = &Source{
	Name:   "ClusterOperators",
	Rights: "list and watch clusteroperators.config.openshift.io",
	Watch: watchAll("/apis/config.openshift.io/v1/clusteroperators",
		func(object *readiness.OperatorObject) (string, readiness.Operators) {
			return object.Metadata.Name, readiness.OperatorOf(object)
		},
		func(f *Facts, operators *readiness.Operators) { f.Operators = operators }),
	// A credential that may list them and not watch them still learns at once who blocks an upgrade.
	Trigger: upgradeableDigest,
}
