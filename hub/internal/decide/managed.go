package decide

import (
	"cmp"
	"strings"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

var otherProduct = observe.Condition{State: report.Partial, Reason: cluster.NotOpenShift,
	Message: "The cluster has no ClusterVersion, so it is not OpenShift, and no metric counts it. Give its ManagedCluster a vendor label to stop the agent from reading it."}

// excuseOtherProduct is for hubs that set no vendor label. The excuse lasts until a ClusterVersion is
// read, so that nobody is alerted to an outage of a cluster that is none of the agent's business.
func (d *draft) excuseOtherProduct(condition observe.Condition) observe.Condition {
	last := &d.record.Last
	branded := strings.HasPrefix(strings.ToLower(d.Cluster.SelectorLabels["vendor"]), "openshift")
	if condition.State == "" || !d.Cluster.IsManagedCluster() || branded || last.ClusterID != "" {
		return condition
	}
	if condition.Reason == string(remote.NotFound) || last.Reason == cluster.NotOpenShift {
		return otherProduct
	}
	return condition
}

// StepAside takes the labels off a ClusterDeployment whose hosted cluster is followed as a ManagedCluster,
// so that no selector finds the cluster twice. Its report keeps the id by which the two are paired.
func StepAside(deployment *cluster.Object, managedCluster string) cluster.Change {
	change := cluster.Change{Labels: diffLabels(deployment.Labels, nil)}
	encoded, err := report.Report{
		State: report.Stale, Reason: pairing.FollowedAsManagedCluster, ClusterID: cmp.Or(Stored(deployment), &report.Report{}).ClusterID,
		Message: "This hosted cluster is followed as ManagedCluster " + managedCluster + ", which has its labels.",
	}.Encode()
	if err == nil && encoded != deployment.Annotations[wellknown.AnnotationReport] {
		change.Annotations = map[string]*string{wellknown.AnnotationReport: &encoded}
	}
	return change
}
