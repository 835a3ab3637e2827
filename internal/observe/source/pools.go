package source

import "github.com/spokewatch/spokewatch/pkg/readiness"

// Pools are the MachineConfigPools, which tell how the nodes' part of an update is going.
var Pools = &Source{
	Name:   "MachineConfigPools",
	Rights: "list and watch machineconfigpools.machineconfiguration.openshift.io",
	Watch: watchAll("/apis/machineconfiguration.openshift.io/v1/machineconfigpools",
		func(object *readiness.PoolObject) (string, readiness.Pools) {
			return object.Metadata.Name, readiness.PoolOf(object)
		},
		func(f *Facts, pools *readiness.Pools) { f.Pools = pools }),
}
