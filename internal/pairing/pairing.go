// Package pairing says which ClusterDeployment and ManagedCluster are the same cluster, and
// which Secret is its own.
//
// A ManagedCluster has no namespace, and anyone who has a namespace can name a ClusterDeployment
// after it. So ManagedCluster X belongs only to ClusterDeployment X in namespace X, the namespace
// that Open Cluster Management keeps for that cluster.
package pairing

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// ClusterDeploymentOf names the one ClusterDeployment that can belong to a ManagedCluster.
func ClusterDeploymentOf(managedCluster string) types.NamespacedName {
	return types.NamespacedName{Namespace: managedCluster, Name: managedCluster}
}

// ManagedClusterOf names the ManagedCluster of a ClusterDeployment, if it can have one.
func ManagedClusterOf(clusterDeployment types.NamespacedName) (name string, paired bool) {
	if clusterDeployment != ClusterDeploymentOf(clusterDeployment.Name) {
		return "", false
	}
	return clusterDeployment.Name, true
}

// MayBeOpenShift is false for a ManagedCluster whose vendor label names another product. Nobody
// follows such a cluster. The value auto-detect names none: it asks the hub to find out.
func MayBeOpenShift(managedClusterLabels map[string]string) bool {
	vendor := strings.ToLower(managedClusterLabels["vendor"])
	return vendor == "" || vendor == "auto-detect" || strings.HasPrefix(vendor, "openshift")
}
