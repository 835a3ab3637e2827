package source

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/readiness"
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
	status, facts := upgrade.Decide(version), readiness.VersionOf(version)
	id := report.CutClusterID(string(version.Spec.ClusterID))
	return Reading{Apply: func(f *Facts) { f.Upgrade, f.Version, f.ClusterID = &status, &facts, &id }}
}

func versionUnread(f *Facts) bool { return f.Upgrade == nil }

// upgradeableDigest changes whenever the Upgradeable condition does. It is empty while nothing is blocked.
func upgradeableDigest(f *Facts) string {
	if f.Upgrade == nil {
		return ""
	}
	return f.Upgrade.Reason + f.Upgrade.MessageDigest
}
