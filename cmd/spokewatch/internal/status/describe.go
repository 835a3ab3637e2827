package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Describe prints why a cluster has each of its labels, and what to do next.
func Describe(out *terminal.Printer, c inventory.Cluster) {
	out.Linef("State: %s", c.State)
	out.Field("No detail", c.ReportProblem)
	if r := c.Report; r != nil {
		out.Field("Reason", r.Reason)
		out.Field("Message", r.Message)
		if !r.Since.IsZero() {
			out.Field("Since", fmt.Sprintf("%s (%s ago)", r.Since.Format(time.RFC3339), terminal.Age(r.Since)))
		}
		if end := credentialsEnd(c); !end.IsZero() {
			out.Field("Credentials", fmt.Sprintf("%s (%s)", describeEnd(end), end.Format(time.RFC3339)))
		}
		if r.Readiness != nil {
			heading(out, c, "Ready to update")
			describeReadiness(out, c, r.Readiness)
		}
		if r.Upgrade != nil {
			heading(out, c, "Upgrade")
			describeUpgrade(out, c, r.Upgrade)
		}
		if r.Zones != nil {
			heading(out, c, "Zones")
			describeZones(out, c, r.Zones)
		}
		if r.Etcd != nil {
			heading(out, c, "etcd")
			describeEtcd(out, c, r.Etcd)
		}
		list(out, "History", "", historyLines(r.History))
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		labels = append(labels, key+"="+c.Labels[key])
	}
	list(out, "Labels", "", labels)
	list(out, "Next steps", "- ", NextSteps(c))
}

func heading(out *terminal.Printer, c inventory.Cluster, family string) {
	if c.State != report.Current {
		family += " (last known)"
	}
	out.Blank()
	out.Linef("%s:", family)
}

func list(out *terminal.Printer, title, bullet string, items []string) {
	if len(items) == 0 {
		return
	}
	out.Blank()
	out.Linef("%s:", title)
	for _, item := range items {
		out.Linef("  %s%s", bullet, item)
	}
}

func gate(c inventory.Cluster, label string) string {
	if last := c.Labels[label]; c.State != report.Current && last != "" {
		return fmt.Sprintf("%s, since the cluster is not current (last known: %s)", c.Gate(label), last)
	}
	return c.Labels[label]
}

func describeUpgrade(out *terminal.Printer, c inventory.Cluster, s *upgrade.Status) {
	out.Field("Version", s.Version)
	if s.Updating {
		out.Field("Updating to", s.DesiredVersion)
	}
	out.Field("Channel", s.Channel)
	out.Field("Upgradeable", gate(c, wellknown.LabelUpgradeable))
	out.Field("Why", s.Reasoning)
	out.Field("Blocker", s.Reason)
	out.Field("Operators", strings.Join(s.BlockingOperators, ", "))
	out.Field("Operators unread", s.OperatorsProblem)
	out.Field("Message", s.Message)
	if s.MessageCut {
		out.Field("Whole message", "in annotation "+wellknown.HiveMinorUpgradeUnavailable)
	}
	if s.NextMinor == nil {
		return
	}
	out.Field("Next minor", strings.Join(s.NextMinor.Recommended, ", "))
	for _, target := range s.NextMinor.Risky {
		out.Field("With risks", fmt.Sprintf("%s (%s)", target.Version, cmp.Or(strings.Join(target.Risks, ", "), "unnamed")))
	}
}
