package pairing

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// FollowedAsManagedCluster is the reason in the report of a ClusterDeployment that has stepped aside
// for its hosted cluster's ManagedCluster.
const FollowedAsManagedCluster = "FollowedAsManagedCluster"

// Hosted is what one object tells of the hosted cluster that it stands for. On the Agent platform such a
// cluster has a ManagedCluster, and a ClusterDeployment in another namespace, and neither names the other.
type Hosted struct {
	// Name is the object's, and ClusterID is the cluster's real id, which may be unknown.
	Name, ClusterID string
	// Marked is true if the hub says that the cluster is hosted. Otherwise only the cluster itself does.
	Marked bool
}

// HostedOfDeployment returns the zero value unless the ClusterDeployment may be of a hosted cluster.
func HostedOfDeployment(meta *metav1.ObjectMeta) Hosted {
	// Old ones lack the label, and a pause or a restore removes the owner.
	_, labelled := meta.Labels["agentClusterRef"]
	marked := labelled || slices.ContainsFunc(meta.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "AgentCluster" })
	if meta.Namespace == meta.Name || !marked && meta.Labels[wellknown.LabelTopology] != "External" && !SteppedAside(meta.Labels, meta.Annotations) {
		return Hosted{}
	}
	return Hosted{Name: meta.Name, ClusterID: lastReport(meta.Annotations).ClusterID, Marked: marked}
}

// HostedOfManagedCluster returns the zero value unless the ManagedCluster is of a hosted cluster.
func HostedOfManagedCluster(meta *metav1.ObjectMeta) Hosted {
	marked := strings.EqualFold(meta.Annotations["import.open-cluster-management.io/klusterlet-deploy-mode"], "Hosted")
	if !marked && meta.Labels[wellknown.LabelTopology] != "External" {
		return Hosted{}
	}
	return Hosted{Name: meta.Name, ClusterID: cmp.Or(lastReport(meta.Annotations).ClusterID, meta.Labels["clusterID"]), Marked: marked}
}

// Same reports whether a ClusterDeployment's cluster is that of a ManagedCluster. Anyone's hosted cluster
// can have any name, so a name alone counts only for a ClusterDeployment that was never read, and has no facts to lose.
// Any spoke can claim an id, so that needs the hub's word too: the same name, or its mark on the ManagedCluster.
func (h Hosted) Same(managed Hosted) bool {
	if h.ClusterID != "" {
		return strings.EqualFold(h.ClusterID, managed.ClusterID) && (managed.Marked || h.Name == managed.Name)
	}
	return h.Marked && h.Name == managed.Name
}

// SteppedAside reports whether the agent follows this ClusterDeployment's cluster as a ManagedCluster.
func SteppedAside(labels, annotations map[string]string) bool {
	return labels[wellknown.LabelState] == "" && lastReport(annotations).Reason == FollowedAsManagedCluster
}

func lastReport(annotations map[string]string) report.Report {
	last, _ := report.Parse(annotations[wellknown.AnnotationReport]) // A report that is missing or corrupt tells nothing.
	return last
}
