package placement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// race creates 20 pods at the same moment, and returns them once all have a node.
func race(t *testing.T, namespace string) []corev1.Pod {
	t.Helper()
	var creations errgroup.Group
	start := make(chan struct{})
	for range 20 {
		creations.Go(func() error {
			pod := scheduling.NewPod(namespace)
			evenOverZones(&pod.Spec)
			<-start
			return cluster.Client.Create(t.Context(), pod)
		})
	}
	close(start)
	must(t, creations.Wait())
	return awaitPods(t, namespace, 20)
}

// It is not parallel, so that the replicas' counters move for this test alone.
func TestRacingPodsLandInTheOneStoredZone(t *testing.T) {
	if zones := scheduling.CountByZone(race(t, newNamespace(t, nil))); len(zones) != 3 {
		t.Errorf("the control's pods are in %v", zones)
	}
	const mutated, stored = `spokewatch_webhook_admissions_total{result="mutated"}`, `spokewatch_webhook_pins_total{basis="fewest-pins"}`
	for _, request := range []string{"", auto, auto} {
		before := scrapeAll(t)
		namespace := newNamespace(t, pin(request))
		pods := race(t, namespace)
		expectZones(t, map[string]int{storedPin(t, namespace): 20}, pods)

		writes := 0.0
		for i, after := range scrapeAll(t) {
			writes += after[stored] - before[i][stored]
			if after[mutated] == before[i][mutated] {
				t.Errorf("replica %d took no part", i)
			}
		}
		if writes != 1 {
			t.Errorf("the pin was stored %v times", writes)
		}
	}
}

func TestScalingToZeroAndBackKeepsTheZone(t *testing.T) {
	t.Parallel()
	scale := func(deployment *appsv1.Deployment, replicas int32) []corev1.Pod {
		must(t, cluster.Change(t.Context(), deployment, func(spec *appsv1.DeploymentSpec) { spec.Replicas = &replicas }))
		return settled(t, deployment)
	}
	expectZones(t, each(1), deploy(t, scheduling.NewDeployment(newNamespace(t, nil), 3, evenOverZones)))

	deployment := scheduling.NewDeployment(newNamespace(t, pin("")), 3, evenOverZones)
	pods := deploy(t, deployment)
	zone := storedPin(t, deployment.Namespace)
	expectZones(t, map[string]int{zone: 3}, pods)
	if event := awaitEvent(t, deployment.Namespace, "ZonePinned"); !strings.Contains(event.Message, fmt.Sprintf("%q", zone)) {
		t.Errorf("the Event says %q", event.Message)
	}

	scale(deployment, 0)
	// A fresh choice would now avoid this zone.
	for range 10 {
		newNamespace(t, pin(zone))
	}
	expectZones(t, map[string]int{zone: 3}, scale(deployment, 3))
}

// optIn labels a namespace, and waits until the API server's own cache makes it call the webhook.
func optIn(t *testing.T, namespace string) {
	t.Helper()
	kubectl(t, "label", "namespace", namespace, wellknown.LabelEnforceZone+"=")
	wait.Eventually(t, func() error {
		pod := scheduling.NewPod(namespace)
		if err := cluster.Client.Create(t.Context(), pod, client.DryRunAll); err != nil || pod.Spec.Affinity != nil {
			return err
		}
		return fmt.Errorf("pods in %s are not pinned", namespace)
	})
}

func TestOrderOfChoice(t *testing.T) {
	master := scheduling.NewNode("y-master", "y")
	master.Labels["node-role.kubernetes.io/master"] = ""
	master.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/master", Effect: corev1.TaintEffectNoSchedule}}

	useNodes(t, append(scheduling.Workers("x", "y", "z"), master)...)
	for range 3 {
		if zone := firstZone(t, newNamespace(t, pin(""))); zone != "y" {
			t.Errorf("got zone %s, want the control plane's", zone)
		}
	}

	inUse := scheduling.NewPod(newNamespace(t, nil))
	inUse.Spec.NodeName = "z-1"
	schedule(t, inUse)
	optIn(t, inUse.Namespace)
	if stored := storedPin(t, inUse.Namespace); stored != "" {
		t.Errorf("a dry run stored zone %q", stored)
	}
	if zone := firstZone(t, inUse.Namespace); zone != "z" {
		t.Errorf("got zone %s, want the zone where a pod runs", zone)
	}

	// The control plane's zone now has no worker, and the two new zones have no pin.
	useNodes(t, append(scheduling.Workers("p", "q"), master)...)
	counts := map[string]int{}
	for range 4 {
		counts[firstZone(t, newNamespace(t, pin("")))]++
	}
	if diff := cmp.Diff(map[string]int{"p": 2, "q": 2}, counts); diff != "" {
		t.Errorf("pins by zone: %s", diff)
	}
}

func TestClusterWithoutZonesPinsNothing(t *testing.T) {
	faultDomain := scheduling.NewNode("azure-1", "0")
	faultDomain.Spec.ProviderID = "azure:///subscriptions/0/virtualMachines/azure-1"
	useNodes(t, scheduling.NewNode("plain-1", ""), faultDomain)
	expectUnpinned(t, newNamespace(t, pin("")), "no node has a zone")
}

func expectUnpinned(t *testing.T, namespace, cause string) {
	t.Helper()
	pod := scheduling.NewPod(namespace)
	if warnings := createForWarnings(t, pod); len(warnings) != 1 || !strings.Contains(warnings[0], cause) {
		t.Errorf("got warnings %q, want %q", warnings, cause)
	}
	if event := awaitEvent(t, namespace, "ZoneNotPinned"); event.Type != corev1.EventTypeWarning || !strings.Contains(event.Message, cause) {
		t.Errorf("got %s Event %q, want %q", event.Type, event.Message, cause)
	}
	must(t, cluster.WaitUntilScheduled(t.Context(), pod))
	if stored := storedPin(t, namespace); stored != "" || pod.Spec.Affinity != nil {
		t.Errorf("got pin %q and affinity %v", stored, pod.Spec.Affinity)
	}
}

func betaOnly(node *corev1.Node) *corev1.Node {
	node.Labels[betaKey] = node.Labels[zoneKey]
	delete(node.Labels, zoneKey)
	return node
}

func TestNodesWithOnlyTheBetaLabel(t *testing.T) {
	useNodes(t, betaOnly(scheduling.NewNode("old-1", "old")), betaOnly(scheduling.NewNode("older-1", "older")))
	deployment := scheduling.NewDeployment(newNamespace(t, pin("")), 4)
	pods := deploy(t, deployment)
	expectZones(t, map[string]int{storedPin(t, deployment.Namespace): 4}, pods)
}

func TestRulesThatOneZoneCannotSatisfyAreRelaxed(t *testing.T) {
	t.Parallel()
	rules := map[string]func(*corev1.PodSpec){
		"anti-affinity": scheduling.OnePerZone,
		"minDomains": func(spec *corev1.PodSpec) {
			evenOverZones(spec)
			spec.TopologySpreadConstraints[0].MinDomains = new(int32(3))
		},
		"nodeAffinityPolicy": func(spec *corev1.PodSpec) {
			evenOverZones(spec)
			spec.TopologySpreadConstraints[0].NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore)
		},
	}
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			control := scheduling.NewDeployment(newNamespace(t, nil), 2, rule)
			control.Spec.Template.Spec.NodeSelector = map[string]string{zoneKey: "b"}
			must(t, cluster.Client.Create(t.Context(), control))
			awaitEvent(t, control.Namespace, "FailedScheduling")

			namespace := newNamespace(t, pin("b"))
			for range 2 {
				pod := scheduling.NewPod(namespace)
				rule(&pod.Spec)
				if warnings := createForWarnings(t, pod); len(warnings) != 1 || !strings.Contains(warnings[0], "relaxed to per-host") {
					t.Errorf("got warnings %q", warnings)
				}
			}
			pods := awaitPods(t, namespace, 2)
			expectZones(t, map[string]int{"b": 2}, pods)
			if pods[0].Spec.NodeName == pods[1].Spec.NodeName {
				t.Errorf("both pods are on %s", pods[0].Spec.NodeName)
			}
		})
	}
}

func TestBothLabelsTogether(t *testing.T) {
	t.Parallel()
	labels := map[string]string{wellknown.LabelEnforceZone: "c", wellknown.LabelZoneSpread: "ensure"}
	// With two hosts in the zone, the third pod of a surge fits only if the relaxed rule is scoped too.
	deployment := scheduling.NewDeployment(newNamespace(t, labels), 2, scheduling.OnePerZone)
	deploy(t, deployment)
	expectZones(t, map[string]int{"c": 2}, rollOut(t, deployment))
	expectNoFailedScheduling(t, deployment.Namespace)
}

func TestPodThatDemandsAnotherZoneIsRefused(t *testing.T) {
	t.Parallel()
	control, pinned := newNamespace(t, nil), newNamespace(t, pin("a"))
	for name, demand := range map[string]func(*corev1.PodSpec){
		"nodeSelector": func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{zoneKey: "b"} },
		"CSI key":      func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{scheduling.CSIZoneKey: "b"} },
		"nodeName":     func(spec *corev1.PodSpec) { spec.NodeName = "b-1" },
	} {
		pod := scheduling.NewPod(pinned)
		demand(&pod.Spec)
		if err := cluster.Client.Create(t.Context(), pod); err == nil || !strings.Contains(err.Error(), `zone "b" but is pinned to zone "a"`) {
			t.Errorf("%s: got %v", name, err)
		}
		pod.Namespace = control
		if zone := schedule(t, pod); zone != "b" {
			t.Errorf("%s: the control is in zone %s", name, zone)
		}
	}
}

func TestPodsThatBelongToANodeAreLeftAlone(t *testing.T) {
	t.Parallel()
	like := scheduling.NewDeployment(newNamespace(t, map[string]string{wellknown.LabelEnforceZone: "a", wellknown.LabelZoneSpread: "ensure"}), 0)
	must(t, cluster.Client.Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: like.ObjectMeta,
		Spec:       appsv1.DaemonSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template},
	}))
	expectZones(t, each(2), awaitPods(t, like.Namespace, 6))

	mirror := scheduling.NewPod(newNamespace(t, pin("a")))
	mirror.Annotations, mirror.Spec.NodeName = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}, "b-1"
	if schedule(t, mirror); mirror.Spec.Affinity != nil {
		t.Errorf("the mirror pod has affinity %v", mirror.Spec.Affinity)
	}
}

func TestMovingAPinByHand(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t, pin("a"))
	schedule(t, scheduling.NewPod(namespace))
	kubectl(t, "label", "--overwrite", "namespace", namespace, wellknown.LabelEnforceZone+"=c")
	awaitPinInReplicas(t, namespace, "c")
	if zone := schedule(t, scheduling.NewPod(namespace)); zone != "c" || storedPin(t, namespace) != "c" {
		t.Errorf("the pod is in zone %s and the pin is %s", zone, storedPin(t, namespace))
	}
}

func awaitPinInReplicas(t *testing.T, namespace, zone string) {
	t.Helper()
	for _, replica := range cluster.Webhook.Replicas {
		wait.Eventually(t, func() error {
			response, err := replica.Review(t.Context(), scheduling.NewPod(namespace))
			if err == nil && !strings.Contains(string(response.Patch), fmt.Sprintf("[%q]", zone)) {
				err = fmt.Errorf("the patch is %s", response.Patch)
			}
			return err
		})
	}
}

func TestStartUpTaintsLetNoPodInUnpinned(t *testing.T) {
	// The control plane's zone has no worker.
	master := scheduling.NewNode("a-master", "a")
	master.Labels["node-role.kubernetes.io/master"] = ""
	master.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/master", Effect: corev1.TaintEffectNoSchedule}}
	starting := scheduling.Workers("b", "c")
	for i, key := range []string{"node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "example.com/warming-up", "starting"} {
		starting[i].Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
	useNodes(t, append(starting, master)...)
	namespace := newNamespace(t, pin(auto))
	for range 4 {
		pod := scheduling.NewPod(namespace)
		evenOverZones(&pod.Spec)
		must(t, cluster.Client.Create(t.Context(), pod))
	}
	must(t, cluster.SetNodes(t.Context(), append(scheduling.Workers("b", "c"), master)...))
	expectZones(t, map[string]int{storedPin(t, namespace): 4}, awaitPods(t, namespace, 4))
}

func onePer(key string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		scheduling.OnePerZone(spec)
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey = key
	}
}

func TestZoneKeysOfAnySpellingAreRelaxed(t *testing.T) {
	const rackKey = "topology.example.com/zone"
	zoneKeys := []string{idKey, "topology.csi.vmware.com/openshift-zone", "cell"}
	nodes := threeZones()
	for _, node := range nodes[:5] { // The last node is older than these labels.
		node.Labels[rackKey] = "rack-" + node.Name
		for _, key := range zoneKeys {
			node.Labels[key] = "id-" + node.Labels[zoneKey]
		}
	}
	useNodes(t, nodes...)
	for _, key := range append(zoneKeys, rackKey) {
		pods := deploy(t, scheduling.NewDeployment(newNamespace(t, pin("b")), 2, onePer(key)))
		expectZones(t, map[string]int{"b": 2}, pods)
		got := pods[0].Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey
		if pods[0].Spec.NodeName == pods[1].Spec.NodeName || (got == key) != (key == rackKey) {
			t.Errorf("%s became %s, and the pods are on %s and %s", key, got, pods[0].Spec.NodeName, pods[1].Spec.NodeName)
		}
	}
}
