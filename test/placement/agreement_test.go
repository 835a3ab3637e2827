package placement

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	agreementSeed     = flag.Uint64("agreement-seed", 1, "Seed of the random nodes, volumes and rules that the scheduler judges.")
	agreementClusters = flag.Int("agreement-clusters", 5, "How many sets of random nodes to try, each with 12 pods.")
)

const (
	cellKey = "example.com/cell"
	// homeKey is a node's zone, whichever way its other labels have it. It confines a control to the zone.
	homeKey = "example.com/home"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// nodes draws three zones, of which a, the pinned one, may have no node.
func (d dice) nodes() (nodes []*corev1.Node) {
	for _, zone := range []string{"a", "b", "c"} {
		count := 1 + d.IntN(2)
		if zone == "a" {
			count = pick(d, 2, 3, 1, 2, 3, 2, 0)
		}
		for i := range count {
			node := scheduling.NewNode(fmt.Sprint(zone, "-", i+1), zone)
			node.Labels[homeKey], node.Labels[cellKey], node.Labels["disk"] = zone, "cell-"+zone, pick(d, "ssd", "hdd")
			if !d.oneIn(3) {
				node.Labels[idKey] = "id-" + zone
			}
			if d.oneIn(6) {
				betaOnly(node)
			} else if d.oneIn(2) {
				node.Labels[betaKey] = zone
			}
			if d.oneIn(6) {
				node.Spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
			}
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// zones favours the pinned zone, or most pods would simply be refused.
func (d dice) zones() []string {
	return pick(d, []string{"a"}, []string{"a"}, []string{"a", "b"}, []string{"c", "a"}, []string{"b"}, []string{"b", "c"})
}

func (d dice) place() requirement {
	key := pick(d, zoneKey, betaKey, scheduling.CSIZoneKey, idKey, cellKey, hostKey)
	format := map[string]string{idKey: "id-%s", cellKey: "cell-%s", hostKey: pick(d, "%s-1", "%s-2")}[key]
	values := d.zones()
	for i := range values {
		if format != "" {
			values[i] = fmt.Sprintf(format, values[i])
		}
	}
	return in(key, values...)
}

func (d dice) volumes() (volumes []corev1.PersistentVolume) {
	for range pick(d, 0, 0, 1, 1, 2) {
		volume, labelled := withAffinity(d.place()), withLabel(pick(d, zoneKey, betaKey), strings.Join(d.zones(), "__"))
		switch d.IntN(6) {
		case 0, 1:
			volume = labelled
		case 2:
			volume.Labels = labelled.Labels
		case 3:
			volume = withAffinity(d.place(), d.place())
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func (d dice) rules() (spec corev1.PodSpec) {
	key := func() string { return pick(d, zoneKey, betaKey, scheduling.CSIZoneKey, idKey, cellKey) }
	spec.Affinity = &corev1.Affinity{}
	if d.oneIn(2) {
		onePer(key())(&spec)
	}
	if d.oneIn(3) {
		evenOverZones(&spec)
		constraint := &spec.TopologySpreadConstraints[0]
		constraint.TopologyKey, constraint.MinDomains = key(), pick(d, nil, new(int32(3)))
		constraint.NodeAffinityPolicy = pick(d, nil, new(corev1.NodeInclusionPolicyIgnore))
	}
	if d.oneIn(3) {
		demand := pick(d, d.place(), d.place(), in("disk", "ssd"))
		demand.Operator = pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: withAffinity(demand).Spec.NodeAffinity.Required}
	}
	if d.oneIn(3) {
		spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	return spec
}

// trial is one pod, tried in a namespace that is pinned to zone a and in a control.
type trial struct {
	Rules   corev1.PodSpec
	Volumes []corev1.PersistentVolume
	// PeerOn is the node of a replica that is there already, if any.
	PeerOn string

	pinned, control *corev1.Pod
}

// prepare creates the namespace with all that the pod will meet in it, and returns the pod.
func (tr *trial) prepare(t *testing.T, labels map[string]string) *corev1.Pod {
	t.Helper()
	pod := scheduling.NewPod(newNamespace(t, labels))
	containers := pod.Spec.Containers
	pod.Spec = *tr.Rules.DeepCopy()
	pod.Spec.Containers, pod.Spec.Volumes = containers, claimVolumes(t, cluster.Client, pod.Namespace, tr.Volumes...)
	t.Cleanup(func() {
		// The scheduler would try the Pending ones again at every change of nodes.
		must(t, cluster.Client.DeleteAllOf(context.Background(), &corev1.Pod{}, client.InNamespace(pod.Namespace), client.GracePeriodSeconds(0)))
	})
	return pod
}

// verdict returns the node that the scheduler gives a pod, or nothing if it finds none.
func verdict(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	wait.Eventually(t, func() error {
		if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil || pod.Spec.NodeName != "" {
			return err
		}
		for _, condition := range pod.Status.Conditions {
			// These words mean that the scheduler has yet to hear of a claim or a volume.
			early := slices.ContainsFunc([]string{"not found", "unbound", "non-existent"}, func(words string) bool { return strings.Contains(condition.Message, words) })
			if condition.Reason == corev1.PodReasonUnschedulable && !early {
				return nil
			}
		}
		return fmt.Errorf("the scheduler has not judged pod %s/%s: %v", pod.Namespace, pod.Name, pod.Status.Conditions)
	})
	return pod.Spec.NodeName
}

func (tr *trial) controlNode(t *testing.T, nodeSelector labels.Set) string {
	t.Helper()
	pod := tr.control.DeepCopy()
	pod.Spec.NodeSelector = nodeSelector
	must(t, cluster.Client.Create(t.Context(), pod))
	return verdict(t, pod)
}

// run returns the outcome, and whether it is one that the webhook promises.
func (tr *trial) run(t *testing.T) (outcome string, ok bool) {
	t.Helper()
	for _, namespace := range []string{tr.pinned.Namespace, tr.control.Namespace} {
		if peer := scheduling.NewPod(namespace); tr.PeerOn != "" {
			peer.Spec.NodeName = tr.PeerOn
			must(t, cluster.Client.Create(t.Context(), peer))
		}
	}
	without := tr.controlNode(t, labels.Set{homeKey: "a"})
	warnings, err := tryCreate(t, tr.pinned)
	if err != nil {
		if without != "" || !strings.Contains(err.Error(), `but is pinned to zone "a"`) {
			return fmt.Sprintf("the control is on %q, and the pod was refused: %v", without, err), false
		}
		return "refused", true
	}
	relaxed := strings.Contains(strings.Join(warnings, ""), "relaxed to per-host")
	stranded := strings.Contains(strings.Join(warnings, ""), "stays Pending")
	switch with := verdict(t, tr.pinned); {
	case with != "" && (scheduling.ZoneOf(with) != "a" || stranded):
		return fmt.Sprintf("the pod is on %s, with warnings %q", with, warnings), false
	case with != "" && without != "":
		return "scheduled", true
	case with != "":
		return "scheduled once relaxed", relaxed
	case without != "":
		return fmt.Sprintf("the control is on %s, but the pod is Pending, with warnings %q: %v", without, warnings, tr.pinned.Status.Conditions), false
	case stranded || relaxed:
		return "Pending with a warning", true
	case tr.controlNode(t, nil) == "":
		return "Pending in any zone", true
	default:
		return fmt.Sprintf("the pin leaves the pod Pending without a word: %v", tr.pinned.Status.Conditions), false
	}
}

// The real scheduler judges each pod with the webhook and without it. A pod that it can place in the
// pinned zone must still be placed there, and one that the pin keeps from running must be told why.
func TestWebhookAgreesWithTheScheduler(t *testing.T) {
	wait.Slow(t, "makes load")
	useNodes(t) // This puts the usual nodes back at the end.
	outcomes := map[string]int{}
	for number := range *agreementClusters {
		t.Run(fmt.Sprint("cluster-", number), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(*agreementSeed, uint64(number)))}
			nodes, trials := d.nodes(), make([]*trial, 12)
			for i := range trials {
				tr := &trial{Rules: d.rules(), Volumes: d.volumes()}
				if peer := pick(d, nodes[:2]...); peer.Labels[homeKey] == "a" && !d.oneIn(4) {
					tr.PeerOn = peer.Name
				}
				tr.pinned, tr.control, trials[i] = tr.prepare(t, pin("a")), tr.prepare(t, nil), tr
			}
			for _, tr := range trials {
				awaitBound(t, tr.pinned.Namespace)
				awaitBound(t, tr.control.Namespace)
			}
			must(t, cluster.SetNodes(t.Context(), nodes...))
			for _, tr := range trials {
				outcome, ok := tr.run(t)
				if ok {
					outcomes[outcome]++
					continue
				}
				given, err := json.Marshal(tr)
				must(t, err)
				t.Errorf("%s\n%s", outcome, given)
			}
			for _, node := range nodes {
				if t.Failed() {
					t.Log(node.Labels, node.Spec.Taints)
				}
			}
		})
	}
	t.Logf("seed %d: %v", *agreementSeed, outcomes)
	if outcomes["scheduled"] == 0 || outcomes["scheduled once relaxed"] == 0 || outcomes["refused"] == 0 {
		t.Error("the pods did not cover each main outcome")
	}
}
