package decide

import (
	"slices"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Mirror returns the change that gives a ManagedCluster the same labels. It copies what the agent
// decided and not what the ClusterDeployment holds, so a tenant's edit to a family that has been read
// never reaches a Placement.
//
// The ManagedCluster keeps its own labels of any family that has not been read, as after a
// ClusterDeployment is restored without its report.
func (d *Decision) Mirror(managed *cluster.Object) cluster.Change {
	change := cluster.Change{Labels: diffLabels(managed.Labels, d.mirrorLabels(managed.Labels))}
	if d.Memory.rival.yielding && !change.Closes(managed.Labels) {
		return cluster.Change{}
	}
	// A cluster that has gained a ClusterDeployment gives up its old report once the new one is safe.
	if _, found := managed.Annotations[wellknown.AnnotationReport]; found && d.hasReport {
		change.Annotations = map[string]*string{wellknown.AnnotationReport: nil, wellknown.AnnotationResynced: nil}
	}
	return change
}

func (d *Decision) mirrorLabels(current map[string]string) map[string]string {
	if freezes(d.Report.State) {
		return withState(current, d.Report.State)
	}
	labels, unread := map[string]string{}, d.Report.Unread()
	for key, value := range current {
		if slices.Contains(unread, report.FamilyOf(key)) {
			labels[key] = value
		}
	}
	for key, value := range d.Labels {
		// Anyone may have written an inherited label, so it takes away no block, nor the labels that explain one.
		if family := report.FamilyOf(key); !slices.Contains(d.Report.Inherited, family) || !holdsBlock(current, family) {
			labels[key] = value
		}
	}
	return labels
}

// holdsBlock reports whether the labels have a gate of this family that says anything but true.
func holdsBlock(labels map[string]string, family report.Family) bool {
	return slices.ContainsFunc(gate.Facts, func(key string) bool {
		return report.FamilyOf(key) == family && labels[key] != "" && labels[key] != "true"
	})
}

// Orphan returns the change for a ManagedCluster whose ClusterDeployment is gone. One with a report
// of its own is some agent's cluster, and one with no state was never mirrored to.
func Orphan(managed *cluster.Object) cluster.Change {
	_, hasState := managed.Labels[wellknown.LabelState]
	if _, hasReport := managed.Annotations[wellknown.AnnotationReport]; hasReport || !hasState {
		return cluster.Change{}
	}
	return cluster.Change{Labels: diffLabels(managed.Labels, withState(managed.Labels, report.Stale))}
}
