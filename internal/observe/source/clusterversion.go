package source

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
)

// ClusterVersion tells which cluster this is, what it runs, and whether it may upgrade.
var ClusterVersion = &Source{
	Name:     "ClusterVersion",
	Required: true,
	Rights:   mayFollow("config.openshift.io", "clusterversions"),
	Watch:    watchOne("/apis/config.openshift.io/v1/clusterversions", "version", interpretClusterVersion),
}

func interpretClusterVersion(object *configv1.ClusterVersion) Reading {
	version := clusterversion.Read(object)
	return Reading{Apply: func(f *Facts) { f.Version = version }}
}

// upgradeableDigest changes whenever the Upgradeable condition does. It is empty while nothing is blocked.
func upgradeableDigest(f *Facts) string {
	return f.Version.Upgrade.Reason + f.Version.Upgrade.MessageDigest
}
