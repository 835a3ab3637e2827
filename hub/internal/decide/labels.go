package decide

import (
	"maps"
	"slices"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// anotherCluster reports whether what the hub holds is about another cluster than the one that has been read.
func (d *draft) anotherCluster() bool {
	id := d.record.Last.ClusterID
	return d.published != nil && d.published.ClusterID != "" && id != "" && d.published.ClusterID != id
}

// found returns the labels on an object, unless they are another cluster's.
func (d *draft) found(object *cluster.Object) map[string]string {
	if d.anotherCluster() {
		return nil
	}
	return object.Labels
}

// wantedLabels are the report's, and those found on the object that the report cannot speak for.
func (d *draft) wantedLabels(next report.Report, found map[string]string, pin string) map[string]string {
	labels, unread := next.Labels(), next.Unread()
	if freezes(next.State) {
		labels = withState(found, next.State)
	}
	for key, value := range found {
		shed := next.Zones != nil && next.Zones.ZonesCut && wellknown.IsPerZoneLabel(key)
		if labels[key] == "" && key != wellknown.LabelPinnedZone && (shed || slices.Contains(unread, report.FamilyOf(key))) {
			labels[key] = value
		}
	}
	for _, key := range d.record.UnreadGates() {
		// Bad news may be written ahead of its report, so the label is the later word.
		if found[key] != "" && labels[key] == "true" {
			labels[key] = found[key]
		}
	}
	if next.Zones == nil || freezes(next.State) {
		text.SetLabel(labels, wellknown.LabelPinnedZone, pin)
	}
	return labels
}

// inherited names the families whose labels are on the object though no agent has read them. The pin is
// a record of its own, and needs no report.
func inherited(next report.Report, found map[string]string) []report.Family {
	families := slices.DeleteFunc(next.Unread(), func(family report.Family) bool {
		decided := next.Labels()
		for key := range found {
			if report.FamilyOf(key) == family && key != wellknown.LabelPinnedZone && decided[key] == "" {
				return false
			}
		}
		return true
	})
	slices.Sort(families)
	return families
}

// mirrorChange gives a ManagedCluster the labels of the report, and never those that the ClusterDeployment
// merely holds, so that a tenant's edit does not reach a Placement.
func (d *draft) mirrorChange(next report.Report) cluster.Change {
	found := d.found(d.Mirror)
	pin := found[wellknown.LabelPinnedZone]
	if next.State == report.Installing {
		// A cluster that is yet to be built has no pin, whatever an earlier one of its name had.
		pin = ""
	}
	if slices.Contains(next.Unread(), report.ReadinessFamily) && next.Readiness != nil {
		read := *next.Readiness
		read.Causes = slices.DeleteFunc(slices.Clone(read.Causes), func(c readiness.Cause) bool { return len(c.Subjects) == 0 })
		next.Readiness = &read
	}
	wanted := d.wantedLabels(next, found, pin)
	if d.awaitsID() && wanted[wellknown.LabelPinnedZone] == "" {
		// The pin may prove to be this cluster's.
		text.SetLabel(wanted, wellknown.LabelPinnedZone, pin)
	}
	change := cluster.Change{Labels: diffLabels(d.Mirror.Labels, wanted)}
	// A cluster that has gained a ClusterDeployment gives up its old report once the new one is safe.
	if hasReport(d.Mirror) && hasReport(&d.Cluster.Object) {
		change.Annotations = map[string]*string{wellknown.AnnotationReport: nil, wellknown.AnnotationResynced: nil}
	}
	return change
}

// Orphan returns the change for a ManagedCluster whose ClusterDeployment is gone. One with a report
// of its own is some agent's cluster, and one with no state was never mirrored to.
func Orphan(managed *cluster.Object) cluster.Change {
	if _, hasState := managed.Labels[wellknown.LabelState]; hasReport(managed) || !hasState {
		return cluster.Change{}
	}
	return cluster.Change{Labels: diffLabels(managed.Labels, withState(managed.Labels, report.Stale))}
}

func hasReport(object *cluster.Object) bool {
	_, found := object.Annotations[wellknown.AnnotationReport]
	return found
}

func withState(current map[string]string, state report.State) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, current)
	maps.Copy(labels, report.Report{State: state}.Labels()) // The verdicts go with the state.
	return labels
}
