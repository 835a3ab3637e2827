package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// The API server refuses an Event whose note is over 1,024 bytes.
const maxNoteBytes = 1000

type notice struct {
	warning      bool
	reason, note string
}

// announce tells people of a patch that has landed. before is nil at a cluster's first report.
func (r *reconciler) announce(logger logr.Logger, cd *hivev1.ClusterDeployment, before, after *report.Report, patch change) {
	logger.Info("Updated", "state", after.State, "reason", after.Reason, "labels", describeChanges(cd.Labels, patch.Labels))
	for _, n := range notices(before, after, cd.Labels[wellknown.LabelPinnedZone], patch) {
		r.record(cd, n)
	}
}

func (r *reconciler) announceRejection(cd *hivev1.ClusterDeployment, err error) {
	r.record(cd, notice{true, "WriteRejected", "The hub refused spokewatch's patch, so these labels are out of date: " + err.Error()})
}

func (r *reconciler) record(cd *hivev1.ClusterDeployment, n notice) {
	kind, note := corev1.EventTypeNormal, report.Printable(n.note)
	if n.warning {
		kind = corev1.EventTypeWarning
	}
	if len(note) > maxNoteBytes {
		note = strings.ToValidUTF8(note[:maxNoteBytes], "") + "…"
	}
	r.recorder.Eventf(cd, nil, kind, n.reason, "Label", "%s", note)
}

// notices says nothing of a healthy cluster's first report, so that a cold start is quiet.
func notices(before, after *report.Report, oldPin string, patch change) []notice {
	if _, reportChanged := patch.Annotations[wellknown.AnnotationReport]; !reportChanged {
		if len(patch.Labels) == 0 {
			return nil
		}
		return []notice{{true, "LabelsRestored", "Put right after an edit: " + strings.Join(describeChanges(nil, patch.Labels), ", ")}}
	}
	before = cmp.Or(before, &report.Report{})
	var all []notice
	trouble := slices.Contains([]report.State{report.Partial, report.Unreachable, report.Unauthorized, report.Misconfigured}, after.State)
	if after.State != before.State && (trouble || before.State != "") {
		all = append(all, notice{trouble, "StateChanged", fmt.Sprintf("The state is now %s. %s", after.State, after.Message)})
	}
	if after.Upgrade != nil {
		all = append(all, upgradeNotices(cmp.Or(before.Upgrade, &upgrade.Status{Upgradeable: upgrade.Allowed}), after.Upgrade)...)
	}
	if after.Zones != nil && after.State != report.Paused {
		all = append(all, zoneNotices(cmp.Or(before.Zones, &zone.Status{}), after.Zones, oldPin)...)
	}
	if after.Etcd != nil {
		all = append(all, etcdNotices(cmp.Or(before.Etcd, &etcd.Status{}), after.Etcd)...)
	}
	return all
}

func upgradeNotices(before, after *upgrade.Status) (all []notice) {
	switch {
	case after.Upgradeable == before.Upgradeable && after.Reason == before.Reason:
	case after.Upgradeable == upgrade.Allowed:
		all = append(all, notice{false, "UpgradeUnblocked", "Nothing blocks the next minor upgrade any more."})
	default:
		all = append(all, notice{true, "UpgradeBlocked", fmt.Sprintf("The next minor upgrade is blocked by %s: %s", after.Reason, after.Message)})
	}
	if before.Version != "" && after.Version != before.Version {
		all = append(all, notice{false, "VersionChanged", fmt.Sprintf("The cluster now runs %s; it ran %s.", after.Version, before.Version)})
	}
	return all
}

func zoneNotices(before, after *zone.Status, oldPin string) (all []notice) {
	switch after.Pin {
	case oldPin:
	case "":
		all = append(all, notice{false, "ZonePinReleased", fmt.Sprintf("The pin to %s is released. %s", oldPin, after.Reasoning)})
	default:
		all = append(all, notice{false, "ZonePinned", fmt.Sprintf("The cluster is pinned to %s.", after.Pin)})
	}
	if after.State == zone.Drifted && before.State != zone.Drifted {
		all = append(all, notice{true, "ZoneDrifted", after.Reasoning})
	}
	if after.State == zone.Pinned && before.State == zone.Drifted && after.Pin == oldPin {
		all = append(all, notice{false, "ZoneDriftEnded", after.Reasoning})
	}
	if after.RequestProblem != "" && after.RequestProblem != before.RequestProblem {
		all = append(all, notice{true, "InvalidPinZone", after.RequestProblem})
	}
	if was, is := before.SurvivesZoneLoss, after.SurvivesZoneLoss; was != nil && is != nil && *was != *is {
		all = append(all, notice{!*is, "ZoneSurvivalChanged", fmt.Sprintf("%s is now %t.", wellknown.LabelSurvivesZoneLoss, *is)})
	}
	return all
}

func etcdNotices(before, after *etcd.Status) (all []notice) {
	if before.Strategy != "" && after.Strategy != before.Strategy {
		all = append(all, notice{false, "EtcdStrategyChanged", fmt.Sprintf("The recommended strategy is now %s. %s", cmp.Or(after.Strategy, "none"), after.Reasoning)})
	}
	if after.SafeToScale != "" && after.SafeToScale != cmp.Or(before.SafeToScale, etcd.Safe) {
		all = append(all, notice{after.SafeToScale == etcd.NotSafe, "EtcdSafetyChanged", fmt.Sprintf("%s is now %s. %s", wellknown.LabelEtcdSafeToScale, after.SafeToScale, after.Reasoning)})
	}
	if after.UnsafeOverride != before.UnsafeOverride {
		all = append(all, notice{after.UnsafeOverride, "EtcdOverrideChanged", fmt.Sprintf("The unsupported unsafe override is now %t.", after.UnsafeOverride)})
	}
	return all
}

// describeChanges writes a patch as kubectl's arguments would: key=value, or key- for a removal.
func describeChanges(current map[string]string, changes map[string]*string) []string {
	lines := make([]string, 0, len(changes))
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		line := key + "-"
		if value := changes[key]; value != nil {
			line = key + "=" + report.Printable(*value)
		}
		if old, found := current[key]; found {
			line += " (was " + old + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
