package pairing

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestOnlyTheClustersOwnNamespacePairs(t *testing.T) {
	if name, paired := ManagedClusterOf(ClusterDeploymentOf("prod")); name != "prod" || !paired {
		t.Errorf("got %q, %t", name, paired)
	}
	if name, paired := ManagedClusterOf(types.NamespacedName{Namespace: "tenant", Name: "prod"}); paired {
		t.Errorf("a tenant's ClusterDeployment got ManagedCluster %q", name)
	}
}
