package controller

import (
	"context"
	"maps"
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// mirror copies the labels to the cluster's ManagedCluster. It copies what the agent decided, and
// not what the ClusterDeployment holds, so a tenant's edit never reaches a Placement.
func (r *reconciler) mirror(ctx context.Context, c *cluster, cd *hivev1.ClusterDeployment, next *report.Report, labels map[string]string, lane pace.Lane, again *wakeUp) error {
	// A ManagedCluster has no namespace. Only this pairing proves that the two are one cluster.
	if cd.Namespace != cd.Name {
		return nil
	}
	managed := metadataOf(managedClusterKind)
	err := r.cache.Get(ctx, client.ObjectKey{Name: cd.Name}, managed)
	if err != nil || managed.DeletionTimestamp != nil {
		c.mirrorWrites.ticket.Cancel()
		c.mirrorWrites = writeState{}
		return client.IgnoreNotFound(err)
	}
	if c.mirrorWrites.awaitsCache(managed, again) {
		return nil
	}
	result, err := r.writer.write(ctx, write{
		state: &c.mirrorWrites, object: managed, kind: managedClusterKind, lane: lane, enqueue: c.enqueue,
		change: change{Labels: diffLabels(managed.Labels, mirroredLabels(managed.Labels, next, labels))},
	}, again)
	if result == rejected {
		r.announceRejection(cd, err)
	}
	return nil
}

// mirroredLabels keeps the current labels of any family that has not been read, as after a
// ClusterDeployment is restored without its report.
func mirroredLabels(current map[string]string, next *report.Report, decided map[string]string) map[string]string {
	if next.State == report.Paused {
		return withState(current, next.State)
	}
	unread := map[report.Family]bool{
		report.UpgradeFamily: next.Upgrade == nil,
		report.ZonesFamily:   next.Zones == nil,
		report.EtcdFamily:    next.Etcd == nil,
	}
	labels := map[string]string{}
	for key, value := range current {
		if family := report.FamilyOf(key); unread[family] || slices.Contains(next.Inherited, family) {
			labels[key] = value
		}
	}
	maps.Copy(labels, decided)
	return labels
}
