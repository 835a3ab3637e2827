package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Notice is the content of an Event. Its Note may hold a spoke's text.
type Notice struct {
	Warning      bool
	Reason, Note string
}

// Rejection is the Notice of a patch that the hub refused.
func Rejection(err error) Notice {
	return Notice{true, "WriteRejected", "The hub refused spokewatch's patch, so these labels are out of date: " + err.Error()}
}

// notices says nothing of a healthy cluster's first report, so that a cold start is quiet.
// before is nil at a cluster's first report.
func notices(before, after *report.Report, oldPin string, patch cluster.Change) []Notice {
	if _, reportChanged := patch.Annotations[wellknown.AnnotationReport]; !reportChanged {
		if len(patch.Labels) == 0 {
			return nil
		}
		return []Notice{{true, "LabelsRestored", "Put right after an edit: " + strings.Join(cluster.Describe(nil, patch.Labels), ", ")}}
	}
	before = cmp.Or(before, &report.Report{})
	var all []Notice
	trouble := slices.Contains([]report.State{report.Partial, report.Unreachable, report.Unauthorized, report.Misconfigured, report.Stale}, after.State)
	if after.State != before.State && (trouble || before.State != "") {
		all = append(all, Notice{trouble, "StateChanged", fmt.Sprintf("The state is now %s. %s", after.State, after.Message)})
	}
	if after.Upgrade != nil {
		all = append(all, upgradeNotices(cmp.Or(before.Upgrade, &upgrade.Status{Upgradeable: upgrade.Allowed}), after.Upgrade)...)
	}
	all = slices.Concat(all, readinessNotices(before.Readiness, after.Readiness), causeNotices(before.Readiness, after.Readiness), verdictNotices(before, after))
	if after.Zones != nil && !freezes(after.State) {
		all = append(all, zoneNotices(cmp.Or(before.Zones, &zone.Status{}), after.Zones, oldPin)...)
	}
	if after.Etcd != nil {
		all = append(all, etcdNotices(cmp.Or(before.Etcd, &etcd.Status{}), after.Etcd)...)
	}
	return all
}

func upgradeNotices(before, after *upgrade.Status) (all []Notice) {
	switch {
	case after.Upgradeable == before.Upgradeable && after.Reason == before.Reason:
	case after.Upgradeable == upgrade.Allowed:
		all = append(all, Notice{false, "UpgradeUnblocked", "The cluster's Upgradeable condition no longer refuses the next minor upgrade."})
	default:
		all = append(all, Notice{true, "UpgradeBlocked", fmt.Sprintf("The next minor upgrade is blocked by %s: %s", after.Reason, after.Message)})
	}
	if before.Version != "" && after.Version != before.Version {
		all = append(all, Notice{false, "VersionChanged", fmt.Sprintf("The cluster now runs %s; it ran %s.", after.Version, before.Version)})
	}
	return all
}

func zoneNotices(before, after *zone.Status, oldPin string) (all []Notice) {
	switch after.Pin {
	case oldPin:
	case "":
		all = append(all, Notice{false, "ZonePinReleased", fmt.Sprintf("The pin to %s is released. %s", oldPin, after.Reasoning)})
	default:
		all = append(all, Notice{false, "ZonePinned", fmt.Sprintf("The cluster is pinned to %s.", after.Pin)})
	}
	if after.State == zone.Drifted && before.State != zone.Drifted {
		all = append(all, Notice{true, "ZoneDrifted", after.Reasoning})
	}
	if after.State == zone.Pinned && before.State == zone.Drifted && after.Pin == oldPin {
		all = append(all, Notice{false, "ZoneDriftEnded", after.Reasoning})
	}
	if after.RequestProblem != "" && after.RequestProblem != before.RequestProblem {
		all = append(all, Notice{true, "InvalidPinZone", after.RequestProblem})
	}
	if was, is := before.SurvivesZoneLoss, after.SurvivesZoneLoss; was != nil && is != nil && *was != *is {
		all = append(all, Notice{!*is, "ZoneSurvivalChanged", fmt.Sprintf("%s is now %t.", wellknown.LabelSurvivesZoneLoss, *is)})
	}
	return append(all, outageNotices(before, after)...)
}

func etcdNotices(before, after *etcd.Status) (all []Notice) {
	if before.Strategy != "" && after.Strategy != before.Strategy {
		all = append(all, Notice{false, "EtcdStrategyChanged", fmt.Sprintf("The recommended strategy is now %s. %s", cmp.Or(after.Strategy, "none"), after.Reasoning)})
	}
	if after.SafeToScale != "" && after.SafeToScale != cmp.Or(before.SafeToScale, etcd.Safe) {
		all = append(all, Notice{after.SafeToScale == etcd.NotSafe, "EtcdSafetyChanged", fmt.Sprintf("%s is now %s. %s", wellknown.LabelEtcdSafeToScale, after.SafeToScale, after.Reasoning)})
	}
	if after.UnsafeOverride != before.UnsafeOverride {
		all = append(all, Notice{after.UnsafeOverride, "EtcdOverrideChanged", fmt.Sprintf("The unsupported unsafe override is now %t.", after.UnsafeOverride)})
	}
	return all
}
