package decide

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// blank is the report of a cluster of which only its labels are known, and perhaps its id.
func (d *draft) blank(clusterID string) *report.Report {
	return &report.Report{Schema: report.Schema, ClusterID: clusterID, Inherited: labelledFamilies(labels.Merge(d.seen.MirrorLabels, d.cluster.Labels))}
}

// recall returns the remembered report, or nil. A restore or another agent may since have brought facts that this
// agent has never read. It knows no better than they do, so their labels stay until it has read them.
func (d *draft) recall() *report.Report {
	remembered := parseReport(d.memory.report)
	if remembered == nil {
		return nil
	}
	own, foreign := remembered.Labels(), maps.Clone(d.cluster.Labels)
	maps.DeleteFunc(foreign, func(key, _ string) bool { return own[key] != "" })
	for _, family := range labelledFamilies(foreign) {
		// A label that the published report knows nothing of was added by hand.
		byHand := d.published != nil && neverRead(d.published, family) && !slices.Contains(d.published.Inherited, family)
		if !byHand && neverRead(remembered, family) && !slices.Contains(remembered.Inherited, family) {
			remembered.Inherited = append(remembered.Inherited, family)
		}
	}
	if len(remembered.Inherited) > 0 && d.published != nil {
		// Without the id, another cluster's facts could take their place.
		remembered.ClusterID = cmp.Or(remembered.ClusterID, d.published.ClusterID)
	}
	return remembered
}

// neverRead reports whether a report has no reading of a family's own sources. It may have that family all the same.
func neverRead(r *report.Report, family report.Family) bool {
	switch {
	case family == report.ReadinessFamily && r.Upgrade == nil:
		// The optional sources alone give no targets and no channel.
		return true
	case family == report.ZonesFamily && r.Zones != nil:
		// A pin that is set by hand needs no reading.
		return r.Zones.Topology == "" && len(r.Zones.Zones) == 0
	}
	return slices.Contains(r.Unread(), family)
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
