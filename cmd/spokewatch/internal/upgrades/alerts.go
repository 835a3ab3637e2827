package upgrades

import (
	"slices"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// printWaysToAlerts is for a fleet that is read with admin kubeconfigs or behind a firewall, where every verdict is unknown.
func (s Survey) printWaysToAlerts(out *terminal.Printer) {
	unchecked := 0
	for _, item := range s.Items {
		if item.State == report.Current && slices.ContainsFunc(item.Unchecked, func(u readiness.Unchecked) bool { return u.Source == source.Alerts.Name }) {
			unchecked++
		}
	}
	if unchecked > 0 {
		out.Linef("Alerts are unchecked on %s, and -o wide says why. There are two ways out:", terminal.Count(unchecked, "cluster"))
		out.Linef("  Let the agent read them: it needs a token from spokewatch enroll, and must reach the cluster's ingress.")
		out.Linef("  Do without them: annotate the cluster with %s=%s, or give the agent --accept %[2]s.", wellknown.AnnotationAccept, checks.AlertFiring)
	}
}
