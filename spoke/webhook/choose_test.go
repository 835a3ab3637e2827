package webhook

import (
	"fmt"
	"math/rand/v2"
	"slices"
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

func volumeLabelled(key, value string, affinity ...corev1.NodeSelectorRequirement) []*corev1.PersistentVolume {
	volumes := volumesIn(affinity)
	volumes[0].Labels = map[string]string{key: value}
	return volumes
}

func evidenceOf(nodes []*corev1.Node, volumes []*corev1.PersistentVolume) evidence {
	e := evidence{nodes: newNodeList(nodes), podsOnNode: map[string]int{}}
	for _, object := range volumes {
		e.volumes = append(e.volumes, newVolume("data", object))
	}
	return e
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
	byVolumes := func(zone string) choice { return choice{zone: zone, basis: basisVolumes} }
	unlocated := choice{obstacle: "the nodes do not show where its volumes are: pv-0 is in no known zone", mustWait: true}
	starting := tainted("node.cilium.io/agent-not-ready")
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
			want:    choice{obstacle: "its volumes share no zone: pv-0 is in a, pv-3 is in b or c", conflict: true},
		},
		"a zone label":                      {volumes: volumeLabelled(zoneKey, "b"), want: byVolumes("b")},
		"a beta zone label":                 {volumes: volumeLabelled(betaKey, "b"), want: byVolumes("b")},
		"a regional disk's label":           {volumes: volumeLabelled(zoneKey, "b__c"), want: fromFewest("c")},
		"a label that does not parse":       {volumes: volumeLabelled(zoneKey, "b____c"), want: choice{zone: "a", basis: basisControlPlane}},
		"a label narrows the affinity":      {volumes: volumeLabelled(zoneKey, "b", in(csiKey, "b", "c")...), want: byVolumes("b")},
		"a label contradicts the affinity":  {volumes: volumeLabelled(zoneKey, "c", in(hostKey, "b1")...), want: byVolumes("b")},
		"a zone with no node":               {volumes: volumesIn(in(zoneKey, "z")), pods: podsOn("a1"), want: byVolumes("z")},
		"a zone with no node, by CSI key":   {volumes: volumesIn(in(csiKey, "z")), want: byVolumes("z")},
		"a zone with no node, by label":     {volumes: volumeLabelled(betaKey, "z", in(hostKey, "z1")...), want: byVolumes("z")},
		"a zone with no node, and a region": {volumes: volumesIn(in(zoneKey, "z"), []corev1.NodeSelectorRequirement{{Key: hostKey, Operator: corev1.NodeSelectorOpExists}}), want: byVolumes("z")},
		"a zone with no node, and another":  {volumes: volumesIn(in(zoneKey, "z"), in(zoneKey, "a")), want: choice{obstacle: "its volumes share no zone: pv-0 is in z, pv-1 is in a", conflict: true}},
		"a zone with nodes comes first":     {volumes: volumesIn(in(zoneKey, "b", "z")), want: byVolumes("b")},
		"no node at all":                    {nodes: nodes{}, volumes: volumesIn(in(csiKey, "z")), want: byVolumes("z")},
		"the driver has not started":        {nodes: nodes{a, worker("b1", "b", without(csiKey))}, volumes: volumesIn(in(csiKey, "b")), want: byVolumes("b")},
		"a zone's id":                       {nodes: nodes{a, worker("b1", "b", withID)}, volumes: volumesIn(in(idKey, "id-b")), want: byVolumes("b")},
		"an id that no node has":            {nodes: nodes{worker("a1", "a", withID)}, volumes: volumesIn(in(idKey, "id-z")), want: unlocated},
		"a host that is gone":               {volumes: volumesIn(in(hostKey, "z1")), want: unlocated},
		"a host that is gone, and a zone":   {volumes: volumesIn(in(hostKey, "z1"), in(zoneKey, "b")), want: byVolumes("b")},
		"one of two hosts is gone":          {volumes: volumesIn(in(hostKey, "a1", "b2"), in(zoneKey, "b")), want: byVolumes("b")},
		"a volume in a fault domain":        {nodes: nodes{a, worker("n1", "0", onAzure)}, volumes: volumesIn(in(zoneKey, "0")), want: unlocated},
		"a name that cannot be a zone's":    {volumes: volumesIn(in(zoneKey, "us east", "")), want: unlocated},
		"every node is starting":            {nodes: nodes{worker("b1", "b", starting), worker("c1", "c", starting)}, want: fromFewest("c")},
		"starting workers beat the masters": {nodes: nodes{masterInA, worker("b1", "b", starting, tainted("disk"))}, want: fromFewest("b")},
		"even if the pod tolerates all":     {nodes: nodes{masterInA, worker("b1", "b", starting)}, newPod: tolerant, want: fromFewest("b")},
		"starting workers beat reserved":    {nodes: nodes{worker("b1", "b", starting), worker("c1", "c", starting, tainted("gpu"))}, want: fromFewest("b")},
		"the selected zone is starting":     {nodes: nodes{a, worker("b1", "b", starting)}, newPod: corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "b"}}, want: fromFewest("b")},
		"an array's nodes are gone":         {nodes: nodes{worker("a1", "a", labelled("array", "x")), b}, volumes: volumesIn(in("array", "x"), in(zoneKey, "b")), want: byVolumes("b")},
		"a local driver's key":              {nodes: nodes{worker("a1", "a", labelled("lvm", "a1")), b}, volumes: volumesIn(in("lvm", "a1"), in(zoneKey, "b")), want: choice{obstacle: "its volumes share no zone: pv-0 is in a, pv-1 is in b", conflict: true}},
		"the pod selects an empty zone":     {newPod: corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "z"}}, want: fromFewest("z")},
		"the pod requires an empty zone":    {newPod: requiring(corev1.NodeSelectorTerm{MatchExpressions: in(csiKey, "z")}), want: fromFewest("z")},
		"volumes outweigh the pod":          {volumes: volumesIn(in(zoneKey, "b", "c")), newPod: corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "z"}}, want: fromFewest("c")},
		"most pods":                         {pods: podsOn("b1", "b1", "c1"), want: choice{zone: "b", basis: basisPods}},
		"a tie of pods":                     {pods: podsOn("b1", "c1"), want: fromFewest("c")},
		"pods that do not count":            {pods: bystanders, want: choice{zone: "a", basis: basisControlPlane}},
		"no worker by the masters":          {nodes: nodes{masterInA, b, c}, newPod: tolerant, want: fromFewest("c")},
		"schedulable masters":               {nodes: nodes{worker("m1", "a", controlPlane), c}, want: choice{zone: "a", basis: basisControlPlane}},
		"masters in two zones":              {nodes: nodes{masterInA, worker("m2", "b", controlPlane), a, b, c}, want: fromFewest("c")},
		"a master without a zone":           {nodes: nodes{masterInA, worker("m2", "", controlPlane), a, c}, want: fromFewest("c")},
		"not ready":                         {nodes: nodes{a, b, worker("c1", "c", notReady)}, want: fromFewest("b")},
		"cordoned":                          {nodes: nodes{a, b, worker("c1", "c", cordoned)}, want: fromFewest("b")},
		"unreachable":                       {nodes: nodes{a, b, worker("c1", "c", tainted(corev1.TaintNodeUnreachable))}, want: fromFewest("b")},
		"every node is waking up":           {nodes: nodes{masterInA, worker("b1", "b", notReady, tainted(corev1.TaintNodeNotReady))}, want: fromFewest("b")},
		"the new pod selects a zone":        {newPod: corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "b"}}, want: fromFewest("b")},
		"the new pod names a node":          {newPod: corev1.PodSpec{NodeName: "b1"}, want: fromFewest("b")},
		"the new pod fits no node yet":      {newPod: corev1.PodSpec{NodeSelector: map[string]string{"gpu": "yes"}}, want: choice{zone: "a", basis: basisControlPlane}},
		"only tolerated nodes":              {nodes: nodes{worker("b1", "b", tainted("infra"))}, newPod: tolerant, want: fromFewest("b")},
		"only reserved nodes":               {nodes: nodes{masterInA}, want: choice{zone: "a", basis: basisControlPlane}},
		"beta label":                        {nodes: nodes{worker("b1", "b", betaOnly)}, want: fromFewest("b")},
		"no zones":                          {nodes: nodes{worker("n1", "")}, want: choice{obstacle: "no node has a zone"}},
		"Azure fault domain":                {nodes: nodes{worker("n1", "0", onAzure)}, want: choice{obstacle: "no node has a zone"}},
		"Azure zone":                        {nodes: nodes{worker("n1", "eastus-1", onAzure)}, want: fromFewest("eastus-1")},
		"a numbered zone elsewhere":         {nodes: nodes{worker("n1", "0")}, want: fromFewest("0")},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if test.nodes == nil {
				test.nodes = nodes{masterInA, a, b, c}
			}
			e := evidenceOf(test.nodes, test.volumes)
			e.pins = map[string]int{"a": 5, "b": 3, "c": 1}
			for i := range test.pods {
				e.countPod(&test.pods[i])
			}
			got := chooseZone(e, &corev1.Pod{Spec: test.newPod})
			if got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

// Zone b can use every volume here, whatever becomes of the nodes.
func TestNoStateOfTheNodesLetsAPodInUnpinned(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	troubles := []func(*corev1.Node){notReady, cordoned, tainted("starting"), without(csiKey), without(idKey), betaOnly}
	forms := [][]*corev1.PersistentVolume{
		volumeLabelled(zoneKey, "b"), volumeLabelled(betaKey, "b"),
		volumesIn(in(zoneKey, "b"), in(csiKey, "b"), in(idKey, "id-b"), in(hostKey, "b1"), in(hostKey, "b1", "b2")),
		volumesIn(in(hostKey, "a1", "b1"), slices.Concat(in(zoneKey, "a", "b"), in(idKey, "id-a", "id-b"))),
	}
	for range 2000 {
		nodes := []*corev1.Node{worker("a1", "a", withID)}
		for _, name := range []string{"a2", "b1", "b2", "c1"} {
			if random.IntN(2) == 0 {
				nodes = append(nodes, worker(name, name[:1], withID))
			}
		}
		for _, n := range nodes {
			for _, trouble := range troubles {
				if random.IntN(3) == 0 {
					trouble(n)
				}
			}
		}
		volumes := slices.DeleteFunc(slices.Concat(forms...), func(*corev1.PersistentVolume) bool { return random.IntN(4) > 0 })
		for i, volume := range volumes {
			volume.Name = fmt.Sprint("pv-", i)
		}
		got := chooseZone(evidenceOf(nodes, volumes), &corev1.Pod{})
		onlyInB := slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool { return !slices.Contains(forms[3], v) })
		if !got.mustWait && (got.zone == "" || onlyInB && got.zone != "b") {
			t.Fatalf("got %+v for nodes %s and volumes %s", got, encode(t, nodes), encode(t, volumes))
		}
	}
}

func TestNamespacesThatChooseAtOnceTakeDifferentZones(t *testing.T) {
	e := evidenceOf([]*corev1.Node{worker("a1", "a"), worker("b1", "b"), worker("c1", "c")}, nil)
	counts := map[string]int{}
	for i := range 90 {
		e.namespace = fmt.Sprint("tenant-", i)
		counts[chooseZone(e, &corev1.Pod{}).zone]++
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
	obstacle := chooseZone(evidenceOf(nodes, volumesIn(reach...)), &corev1.Pod{}).obstacle
	if len(obstacle) > 800 || !strings.HasSuffix(obstacle, "and more") {
		t.Errorf("got %d bytes: %s", len(obstacle), obstacle)
	}
}

func TestSpreadKeys(t *testing.T) {
	bothLabels := func(n *corev1.Node) { n.Labels[betaKey] = n.Labels[zoneKey] }
	tests := map[string]struct {
		nodes []*corev1.Node
		want  []string
	}{
		"two zones":     {[]*corev1.Node{worker("1", "a"), worker("2", "b")}, []string{zoneKey, hostKey}},
		"one zone":      {[]*corev1.Node{worker("1", "a"), worker("2", "")}, []string{zoneKey, hostKey}},
		"fault domains": {[]*corev1.Node{worker("1", "0", onAzure), worker("2", "1", onAzure)}, []string{hostKey}},
		"all have beta": {[]*corev1.Node{worker("1", "a", betaOnly), worker("2", "b", bothLabels)}, []string{betaKey, hostKey}},
		"some lack it":  {[]*corev1.Node{worker("1", "a", betaOnly), worker("2", "b")}, []string{zoneKey, hostKey}},
	}
	for name, test := range tests {
		if diff := cmp.Diff(test.want, newNodeList(test.nodes).spreadKeys()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
