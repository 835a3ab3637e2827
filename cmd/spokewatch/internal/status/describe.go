package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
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
		if r.Upgrade != nil {
			heading(out, c, "Upgrade")
			describeUpgrade(out, c, r.Upgrade)
		}
		if r.Zones != nil {
			heading(out, c, "Zones")
			describeZones(out, r.Zones)
		}
		if r.Etcd != nil {
			heading(out, c, "etcd")
			describeEtcd(out, c, r.Etcd)
		}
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

func describeZones(out *terminal.Printer, s *zone.Status) {
	out.Field("Zone state", string(s.State))
	out.Field("Pinned zone", s.Pin)
	out.Field("Why", s.Reasoning)
	out.Field("Ignored", s.RequestProblem)
	if s.SurvivesZoneLoss != nil {
		out.Field("Survives zone loss", strconv.FormatBool(*s.SurvivesZoneLoss))
	}
	for _, z := range s.Zones {
		out.Field("Zone", fmt.Sprintf("%s: %s (%s)", z.Name, z.Role, terminal.Count(z.EtcdNodes, "etcd node")))
	}
	if s.ZonesCut {
		out.Field("More zones", "see the labels")
	}
}

func describeEtcd(out *terminal.Printer, c inventory.Cluster, s *etcd.Status) {
	out.Field("Topology", string(s.Topology))
	out.Field("Strategy", string(s.Strategy))
	if s.EffectiveStrategy != s.Strategy {
		out.Field("Operator runs", string(s.EffectiveStrategy))
	}
	out.Field("Safe to scale", gate(c, wellknown.LabelEtcdSafeToScale))
	out.Field("Why", s.Reasoning)
	if m := s.Members; m != nil {
		out.Field("Members", fmt.Sprintf("%d of %d healthy; quorum is %d, so %d more may fail", m.Healthy, m.Total, m.Quorum, m.ToleratedFailures))
	}
}
