package checks

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// NotUpgradeable holds while the cluster would refuse a minor upgrade. It is reported only if no other
// cause explains that.
const NotUpgradeable readiness.Name = "NotUpgradeable"

var notUpgradeable = &check{
	name:      NotUpgradeable,
	needs:     []*source.Source{source.ClusterVersion},
	enforced:  true,
	minorOnly: true,
	advice:    "Do what the message of ClusterVersion's Upgradeable condition asks: oc adm upgrade",
	find: func(c *cluster) []readiness.Subject {
		condition := c.Version.Condition(configv1.OperatorUpgradeable)
		if condition.Type == "" || condition.Status == configv1.ConditionTrue {
			return nil
		}
		if condition.Reason == "MultipleReasons" || condition.Reason == release.OpaqueReason {
			// These only say that the message must be read.
			condition.Reason = ""
		}
		return []readiness.Subject{conditionSubject(condition)}
	},
}

// explained reports whether another cause says why the cluster would refuse. The cluster takes up to two
// minutes to clear Upgradeable, so one that is settling still explains it. Only one that holds now takes
// over from a NotUpgradeable that is already reported.
func (f *Findings) explained(last *readiness.Status) bool {
	return slices.ContainsFunc(table, func(c *check) bool {
		other := f.byCause[c.name]
		return c.enforced && c.name != NotUpgradeable && other != nil && (other.holds() || last.Cause(NotUpgradeable) == nil)
	})
}
