package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Family is a group of labels that change together, and only when all of their sources are read.
type Family string

// The families.
const (
	UpgradeFamily Family = "upgrade"
	ZonesFamily   Family = "zones"
	EtcdFamily    Family = "etcd"
	// ReadinessFamily has the facts behind the verdicts on updates. Each of its causes changes with its own source.
	ReadinessFamily Family = "readiness"
)

// families has one row for each family.
var families = []struct {
	name Family
	// keys are the family's labels. A key that ends in "/" stands for every label with that prefix.
	keys []string
	// labels returns nil if the report has nothing on the family.
	labels func(Report) map[string]string
	// read is false if the report has nothing on the family, or only what needs none of its own sources.
	read func(Report) bool
}{
	{
		UpgradeFamily,
		[]string{
			wellknown.HiveMinorUpgradeUnavailable, wellknown.LabelUpgradeable, wellknown.LabelUpgradeBlocker,
			wellknown.LabelVersion, wellknown.LabelMinorVersion, wellknown.LabelUpdating,
		},
		func(r Report) map[string]string { return labelsOf(r.Upgrade) },
		func(r Report) bool { return r.Upgrade != nil },
	},
	{
		ZonesFamily,
		[]string{
			wellknown.LabelPinnedZone, wellknown.LabelZoneState, wellknown.LabelSurvivesZoneLoss, wellknown.LabelZoneDown,
			wellknown.ZoneLabelPrefix, wellknown.ZoneIDLabelPrefix,
		},
		func(r Report) map[string]string { return labelsOf(r.Zones) },
		// A pin that is set by hand needs no reading.
		func(r Report) bool {
			return r.Zones != nil && (r.Zones.Topology != "" || r.Zones.EtcdNodes+len(r.Zones.Zones) > 0)
		},
	},
	{
		EtcdFamily,
		[]string{wellknown.LabelTopology, wellknown.LabelEtcdScalingStrategy, wellknown.LabelEtcdUnsafeOverride, wellknown.LabelEtcdSafeToScale},
		func(r Report) map[string]string { return labelsOf(r.Etcd) },
		func(r Report) bool { return r.Etcd != nil },
	},
	{
		ReadinessFamily,
		[]string{
			wellknown.LabelUpgradeTarget, wellknown.LabelPatchTarget, wellknown.LabelChannel, wellknown.LabelUpdateState,
			wellknown.LabelNodesBehind, wellknown.CauseLabelPrefix,
		},
		func(r Report) map[string]string { return r.Readiness.Labels() },
		// A cause can be known before ClusterVersion has given the targets and the channel.
		func(r Report) bool { return r.Readiness != nil && r.Readiness.UpdateState != "" },
	},
}

func labelsOf[Status interface{ Labels() map[string]string }](status *Status) map[string]string {
	if status == nil {
		return nil
	}
	return (*status).Labels()
}

// FamilyOf returns the family of a label key, or "" for the state label, the verdicts and unknown keys.
func FamilyOf(key string) Family {
	for _, family := range families {
		if slices.ContainsFunc(family.keys, func(own string) bool {
			return key == own || strings.HasSuffix(own, "/") && strings.HasPrefix(key, own)
		}) {
			return family.name
		}
	}
	return ""
}

// Unread lists the families whose labels the report cannot speak for, since no agent has read them.
func (r Report) Unread() []Family {
	var unread []Family
	for _, family := range families {
		if !family.read(r) {
			unread = append(unread, family.name)
		}
	}
	return unread
}

// Labels returns every label that the report calls for, all valid. A report with a state has every
// verdict among them.
func (r Report) Labels() map[string]string {
	labels := map[string]string{}
	text.SetLabel(labels, wellknown.LabelState, string(r.State))
	for _, family := range families {
		maps.Copy(labels, family.labels(r))
	}
	if r.State != "" {
		for _, verdict := range verdicts {
			labels[verdict.key] = string(verdict.of(r))
		}
	}
	return labels
}
