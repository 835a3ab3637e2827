package checks

import (
	"cmp"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Updating holds while the control plane is being updated, or has been asked to be.
const Updating readiness.Name = "Updating"

var updating = &check{
	name:     Updating,
	needs:    []*source.Source{source.ClusterVersion},
	enforced: true,
	passes:   true,
	advice:   "Let the update finish, and follow it: oc adm upgrade",
	find: func(c *cluster) []readiness.Subject {
		if !c.Version.Updating {
			return nil
		}
		return []readiness.Subject{subject(cmp.Or(c.Version.Latest.To, "an unnamed release"), "", "", c.Version.Latest.Since)}
	},
}
