package controller

import (
	"slices"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
	"github.com/spokewatch/spokewatch/spoke"
)

// observation is what is known of a cluster now. For one that is not dialled it has only a Condition.
type observation struct {
	fleet.Snapshot
	// install is the etcd decision for a cluster that is installing.
	install *etcd.Status
	// forced is true when this is the outcome of a resync.
	forced bool
}

func (o observation) conclusive() bool { return o.State != "" && !o.Incomplete }

// decide lays what was just seen over the last known report, which may be nil. It is pure. It
// returns nil while there is nothing to say.
func decide(known *report.Report, cd *hivev1.ClusterDeployment, seen observation, now time.Time) *report.Report {
	next := report.Report{Schema: report.Schema}
	if known != nil {
		next = *known
	} else {
		next.Inherited = labelledFamilies(cd.Labels)
	}
	if adoptsState(next, seen) {
		if next.State != seen.State {
			next.Since = now.UTC().Truncate(time.Second)
		}
		next.State, next.Reason, next.Message = seen.State, seen.Reason, seen.Message
	}
	if next.State == "" {
		return nil
	}
	if next.State == report.Paused {
		return &next
	}

	var read []report.Family
	if seen.Upgrade != nil {
		next.Upgrade, read = mergeUpgrade(next.Upgrade, seen.Snapshot.Snapshot), append(read, report.UpgradeFamily)
	}
	record := zone.Record{Pin: cd.Labels[wellknown.LabelPinnedZone], Last: next.Zones}
	if request, found := cd.Annotations[wellknown.AnnotationPinZone]; found {
		record.Request = &request
	}
	if seen.Zones != nil {
		next.Zones, read = new(zone.Decide(*seen.Zones, record)), append(read, report.ZonesFamily)
	} else {
		next.Zones = zone.Revise(record)
	}
	for _, status := range []*etcd.Status{seen.install, seen.Etcd} {
		if status != nil {
			next.Etcd, read = status, append(read, report.EtcdFamily)
		}
	}
	next.Inherited = slices.DeleteFunc(slices.Clone(next.Inherited), func(f report.Family) bool { return slices.Contains(read, f) })
	return &next
}

func adoptsState(known report.Report, seen observation) bool {
	switch {
	case seen.State == "":
		return false
	case seen.Tentative:
		// Young trouble changes nothing, but a spoke that answers is no longer asleep or unreachable.
		return seen.State == report.Partial && known.State != report.Current && known.State != report.Partial
	case known.State == report.Unreachable && seen.State == report.Unreachable && !seen.forced:
		// Refused, reset and timed out in turn are one outage, and worth one write.
		return !spoke.IsNoAnswer(known.Reason) || !spoke.IsNoAnswer(seen.Reason)
	default:
		return true
	}
}

func mergeUpgrade(known *upgrade.Status, seen spoke.Snapshot) *upgrade.Status {
	next := *seen.Upgrade
	if known == nil || next.Upgradeable == upgrade.Allowed {
		return &next
	}
	if known.MessageDigest == next.MessageDigest {
		// At most the order of the lines is new.
		next.Message, next.MessageCut = known.Message, known.MessageCut
	}
	if !seen.OperatorsRead {
		next.BlockingOperators = known.BlockingOperators
		if next.OperatorsProblem == "" {
			next.OperatorsProblem = known.OperatorsProblem
		}
	}
	return &next
}

// labelledFamilies leaves out the pin, which is a record of its own and needs no report.
func labelledFamilies(labels map[string]string) []report.Family {
	var families []report.Family
	for key := range labels {
		if family := report.FamilyOf(key); family != "" && key != wellknown.LabelPinnedZone {
			families = append(families, family)
		}
	}
	slices.Sort(families)
	return slices.Compact(families)
}
