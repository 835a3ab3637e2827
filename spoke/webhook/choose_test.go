package webhook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func volumesIn(reach ...[]corev1.NodeSelectorRequirement) (volumes []*corev1.PersistentVolume) {
	for i, requirements := range reach {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pv-", i)}}
		if requirements != nil {
			volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}},
			}}
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func podsOn(nodes ...string) (pods []corev1.Pod) {
	for _, name := range nodes {
		pods = append(pods, corev1.Pod{Spec: corev1.PodSpec{NodeName: name}})
	}
	return pods
}

func TestChooseZone(t *testing.T) {
	a, b, c := worker("a1", "a"), worker("b1", "b"), worker("c1", "c")
	masterInA := worker("m1", "a", controlPlane, tainted("node-role.kubernetes.io/master"))
	bystanders := podsOn("b1", "b1", "b1", "")
	bystanders[0].OwnerReferences = ownedBy("DaemonSet", "agent")
	bystanders[1].Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""}
	bystanders[2].Status.Phase = corev1.PodSucceeded
	tolerant := corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	fromFewest := func(zone string) choice { return choice{zone: zone, basis: basisFewestPins} }
	type nodes = []*corev1.Node

	// Unless a case says otherwise, the control plane is in a, and c has the fewest pins.
	tests := map[string]struct {
		nodes   nodes
		volumes []*corev1.PersistentVolume
		pods    []corev1.Pod
		newPod  corev1.PodSpec
		want    choice
	}{
		"volumes come first":             {volumes: volumesIn(in(zoneKey, "b"), nil), pods: podsOn("c1"), want: choice{zone: "b", basis: basisVolumes}},
		"volumes overlap":                {volumes: volumesIn(in(zoneKey, "a", "b"), in(csiKey, "b", "c")), want: choice{zone: "b", basis: basisVolumes}},
		"a volume in a zone that's down": {nodes: nodes{a, worker("b1", "b", notReady)}, volumes: volumesIn(in(hostKey, "b1")), want: choice{zone: "b", basis: basisVolumes}},
		"volumes leave pods the choice":  {volumes: volumesIn(in(zoneKey, "b", "c")), pods: podsOn("a1", "a1", "b1"), want: choice{zone: "b", basis: basisPods}},
		"volumes rule out the masters":   {volumes: volumesIn(in(zoneKey, "b", "c")), want: fromFewest("c")},
		"volumes share no zone": {
			volumes: volumesIn(in(zoneKey, "a"), in(zoneKey, "a"), in(zoneKey, "a", "b", "c"), in(zoneKey, "b", "c")),
			want:    choice{obstacle: "its volumes share no zone: pv-0 is in a, pv-3 is in b or c"},
		},
		"a volume that no node can use": {volumes: volumesIn(in(zoneKey, "z")), want: choice{obstacle: "its volumes share no zone: pv-0 is in no zone that has a node"}},
		"most pods":                     {pods: podsOn("b1", "b1", "c1"), want: choice{zone: "b", basis: basisPods}},
		"a tie of pods":                 {pods: podsOn("b1", "c1"), want: fromFewest("c")},
		"pods that do not count":        {pods: bystanders, want: choice{zone: "a", basis: basisControlPlane}},
		"no worker by the masters":      {nodes: nodes{masterInA, b, c}, newPod: tolerant, want: fromFewest("c")},
		"schedulable masters":           {nodes: nodes{worker("m1", "a", controlPlane), c}, want: choice{zone: "a", basis: basisControlPlane}},
		"masters in two zones":          {nodes: nodes{masterInA, worker("m2", "b", controlPlane), a, b, c}, want: fromFewest("c")},
		"a master without a zone":       {nodes: nodes{masterInA, worker("m2", "", controlPlane), a, c}, want: fromFewest("c")},
		"not ready":                     {nodes: nodes{a, b, worker("c1", "c", notReady)}, want: fromFewest("b")},
		"cordoned":                      {nodes: nodes{a, b, worker("c1", "c", cordoned)}, want: fromFewest("b")},
		"unreachable":                   {nodes: nodes{a, b, worker("c1", "c", tainted(corev1.TaintNodeUnreachable))}, want: fromFewest("b")},
		"every node is waking up":       {nodes: nodes{masterInA, worker("b1", "b", notReady, tainted(corev1.TaintNodeNotReady))}, want: fromFewest("b")},
		"the new pod selects a zone":    {newPod: corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "b"}}, want: fromFewest("b")},
		"the new pod names a node":      {newPod: corev1.PodSpec{NodeName: "b1"}, want: fromFewest("b")},
		"the new pod fits no node yet":  {newPod: corev1.PodSpec{NodeSelector: map[string]string{"gpu": "yes"}}, want: choice{zone: "a", basis: basisControlPlane}},
		"only tolerated nodes":          {nodes: nodes{worker("b1", "b", tainted("infra"))}, newPod: tolerant, want: fromFewest("b")},
		"only reserved nodes":           {nodes: nodes{masterInA}, want: choice{obstacle: "no zone has a node that takes workloads"}},
		"beta label":                    {nodes: nodes{worker("b1", "b", betaOnly)}, want: fromFewest("b")},
		"no zones":                      {nodes: nodes{worker("n1", "")}, want: choice{obstacle: "no node has a zone"}},
		"Azure fault domain":            {nodes: nodes{worker("n1", "0", onAzure)}, want: choice{obstacle: "no node has a zone"}},
		"Azure zone":                    {nodes: nodes{worker("n1", "eastus-1", onAzure)}, want: fromFewest("eastus-1")},
		"a numbered zone elsewhere":     {nodes: nodes{worker("n1", "0")}, want: fromFewest("0")},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if test.nodes == nil {
				test.nodes = nodes{masterInA, a, b, c}
			}
			got := chooseZone(evidence{
				nodes: newNodeList(test.nodes), volumes: test.volumes, pods: test.pods,
				newPod: &corev1.Pod{Spec: test.newPod}, pins: map[string]int{"a": 5, "b": 3, "c": 1},
			})
			if got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestNamespacesThatChooseAtOnceTakeDifferentZones(t *testing.T) {
	e := evidence{nodes: newNodeList([]*corev1.Node{worker("a1", "a"), worker("b1", "b"), worker("c1", "c")}), newPod: &corev1.Pod{}}
	counts := map[string]int{}
	for i := range 90 {
		e.namespace = fmt.Sprint("tenant-", i)
		counts[chooseZone(e).zone]++
	}
	if min(counts["a"], counts["b"], counts["c"]) < 20 {
		t.Errorf("90 namespaces chose %v", counts)
	}
}

func TestObstacleFitsInAnEvent(t *testing.T) {
	var nodes []*corev1.Node
	var reach [][]corev1.NodeSelectorRequirement
	for i := range 50 {
		zone := fmt.Sprintf("%063d", i)
		nodes, reach = append(nodes, worker(zone, zone)), append(reach, in(zoneKey, zone))
	}
	obstacle := chooseZone(evidence{nodes: newNodeList(nodes), volumes: volumesIn(reach...)}).obstacle
	if len(obstacle) > 800 || !strings.HasSuffix(obstacle, "and more") {
		t.Errorf("got %d bytes: %s", len(obstacle), obstacle)
	}
}

func TestSpreadKeys(t *testing.T) {
	bothLabels := func(n *corev1.Node) { n.Labels[betaKey] = n.Labels[zoneKey] }
	tests := map[string]struct {
		nodes  []*corev1.Node
		pinned bool
		want   []string
	}{
		"two zones":     {[]*corev1.Node{worker("1", "a"), worker("2", "b")}, false, []string{zoneKey}},
		"pinned":        {[]*corev1.Node{worker("1", "a"), worker("2", "b")}, true, []string{zoneKey, hostKey}},
		"one zone":      {[]*corev1.Node{worker("1", "a"), worker("2", "")}, false, []string{zoneKey, hostKey}},
		"fault domains": {[]*corev1.Node{worker("1", "0", onAzure), worker("2", "1", onAzure)}, false, []string{hostKey}},
		"all have beta": {[]*corev1.Node{worker("1", "a", betaOnly), worker("2", "b", bothLabels)}, false, []string{betaKey}},
		"some lack it":  {[]*corev1.Node{worker("1", "a", betaOnly), worker("2", "b")}, false, []string{zoneKey}},
	}
	for name, test := range tests {
		if diff := cmp.Diff(test.want, newNodeList(test.nodes).spreadKeys(test.pinned)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
