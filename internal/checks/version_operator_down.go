package checks

import (
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// VersionOperatorDown holds while the version operator is not running, so that ClusterVersion's status is
// frozen and no update would begin.
const VersionOperatorDown readiness.Name = "VersionOperatorDown"

var versionOperatorDown = &check{
	name:   VersionOperatorDown,
	needs:  []*source.Source{source.VersionLease},
	advice: "Get the version operator running again: oc -n openshift-cluster-version describe deployment,pods",
	find: func(c *cluster) []readiness.Subject {
		if c.VersionLease == nil {
			return nil
		}
		detail := "it does not renew its Lease"
		if c.VersionLease.Renewed.IsZero() {
			detail = "its Lease is dated ahead, so a control-plane node's clock is wrong"
		}
		return []readiness.Subject{subject("cluster-version-operator", "", detail, c.VersionLease.Renewed)}
	},
}
