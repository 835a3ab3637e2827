package rehearse

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/eviction"
)

func TestPodsThatThePlatformRemakesAreNotLost(t *testing.T) {
	c, guard := newCluster(), map[string]string{"app": "guard"}
	c.budgets = eviction.Index(nil)
	c.addNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "master-0"}})
	for _, metadata := range []eviction.PodMetadata{
		{Namespace: "openshift-etcd", Name: "etcd-guard-master-0", Labels: guard},
		{Namespace: "openshift-marketplace", Name: "redhat-operators-x", Owners: eviction.Owners{{APIVersion: "operators.coreos.com/v1alpha1", Kind: "CatalogSource"}}},
		{Namespace: "shop", Name: "guard", Labels: guard},
	} {
		object := &podObject{Metadata: metadata}
		object.Spec.NodeName, object.Status.Phase = "master-0", corev1.PodRunning
		c.addPod(object)
	}
	result, err := c.Rehearse(t.Context(), nil, func(string, ...any) {})
	if err != nil || len(result.Items) != 1 || result.Items[0].Finding != Lost || result.Items[0].Namespace != "shop" {
		t.Errorf("got %+v and %v, want only shop/guard lost", result.Items, err)
	}
}
