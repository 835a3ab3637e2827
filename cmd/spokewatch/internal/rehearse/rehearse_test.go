package rehearse

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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

func TestAReplacementWithNoOtherNodeWaitsAndHangsNothing(t *testing.T) {
	c := newCluster()
	c.budgets = eviction.Index(nil)
	for _, name := range []string{"drained", "other"} {
		c.addNode(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
			Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("10")}},
		})
	}
	for _, p := range []struct {
		name, cpu string
		selector  map[string]string
	}{{"first", "3", nil}, {"second", "3", nil}, {"huge", "5", nil}, {"tied", "1", map[string]string{corev1.LabelHostname: "drained"}}} {
		object := &podObject{Metadata: eviction.PodMetadata{
			Namespace: "shop", Name: p.name, Owners: eviction.Owners{{APIVersion: "apps/v1", Kind: "ReplicaSet", Controller: new(true)}},
		}}
		object.Spec.NodeName, object.Spec.NodeSelector, object.Status.Phase = "drained", p.selector, corev1.PodRunning
		object.Spec.Containers = []container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(p.cpu)}}}}
		c.addPod(object)
	}
	result, err := c.Rehearse(t.Context(), nil, func(string, ...any) {})
	var got []string
	for _, item := range result.Items {
		got = append(got, item.Pod+" "+string(item.Finding)+" "+item.Why)
	}
	want := []string{
		"huge no-room no other node fits: 1 short of cpu",
		"second no-room no other node fits: 1 taken by other pods of this node",
		"tied no-room no other node fits: 1 outside its node selector or affinity",
	}
	if err != nil || result.Hanging != 0 || !slices.Equal(got, want) {
		t.Errorf("got %q, %d hanging and %v; want %q and none", got, result.Hanging, err, want)
	}
}
