package source

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

// ClusterVersion tells what the cluster runs, and whether it may upgrade.
var ClusterVersion = &Source{
	Name:     "ClusterVersion",
	Required: true,
	Watch:    watchOne("/apis/config.openshift.io/v1/clusterversions", "version", interpretClusterVersion),
}

func interpretClusterVersion(version *configv1.ClusterVersion) Reading {
	status := upgrade.Decide(version)
	id := report.CutClusterID(string(version.Spec.ClusterID))
	return Reading{Apply: func(f *Facts) { f.Upgrade, f.ClusterID = &status, &id }}
}
