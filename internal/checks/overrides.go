package checks

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Overrides holds while ClusterVersion has an unmanaged override.
const Overrides readiness.Name = "Overrides"

var overrides = &check{
	name:        Overrides,
	needs:       []*source.Source{source.ClusterVersion},
	enforced:    true,
	minorOnlyOn: func(f *source.Facts) bool { return !f.Version.Running.Before(release.Minor{X: 4, Y: 22}) },
	advice:      "Remove the unmanaged entries from spec.overrides: oc edit clusterversion version",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, name := range c.Version.Unmanaged {
			found = append(found, subject(name, "", "", time.Time{}))
		}
		return oldestFirst(found)
	},
}
