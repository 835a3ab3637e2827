package decide

import (
	"maps"
	"slices"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Mirror returns the change that gives a ManagedCluster the same labels. It copies what the agent
// decided and not what the ClusterDeployment holds, so a tenant's edit never reaches a Placement.
//
// The ManagedCluster keeps its own labels of any family that has not been read, as after a
// ClusterDeployment is restored without its report.
func (d *Decision) Mirror(current map[string]string) cluster.Change {
	if d.Report.State == report.Paused {
		return cluster.Change{Labels: diffLabels(current, withState(current, d.Report.State))}
	}
	labels, unread := map[string]string{}, d.Report.Unread()
	for key, value := range current {
		if slices.Contains(unread, report.FamilyOf(key)) {
			labels[key] = value
		}
	}
	maps.Copy(labels, d.Labels)
	return cluster.Change{Labels: diffLabels(current, labels)}
}
