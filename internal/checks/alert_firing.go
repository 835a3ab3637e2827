package checks

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// AlertFiring holds while the cluster's monitoring stack has an alert that speaks against an update.
const AlertFiring readiness.Name = "AlertFiring"

var alertFiring = &check{
	name:    AlertFiring,
	needs:   []*source.Source{source.Alerts},
	advice:  "Follow each alert's runbook, under Observe > Alerting in the cluster's console, or accept ENTRY if an update may go ahead regardless. A silence does not count.",
	unclear: func(f *source.Facts) string { return f.Alerts.Doubt },
	find: func(c *cluster) (found []readiness.Subject) {
		for _, alert := range c.Alerts.Firing {
			found = append(found, subject(alert.Name, alert.Severity, "", time.Time{}))
		}
		if c.Alerts.Doubt != "" && c.found != nil && len(found) > 0 {
			// An answer that may be partial does not show that any alert has ended.
			for _, s := range c.found.sightings {
				if s.goneAt.IsZero() && len(found) < len(c.Alerts.Firing)+maxSettling {
					found = append(found, s.Subject)
				}
			}
		}
		return found
	},
}
