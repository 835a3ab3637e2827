package placement

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/spread"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

// mixedNodes carry their zone in every way: either label, both, two that disagree, and none.
func mixedNodes() []*corev1.Node {
	nodes := append(threeZones(), betaOnly(scheduling.NewNode("a-3", "a")), betaOnly(scheduling.NewNode("b-3", "b")), scheduling.NewNode("none-1", ""))
	nodes[0].Labels[betaKey] = "a"
	nodes[2].Labels[betaKey] = "a"
	for i, node := range nodes {
		node.Labels["disk"] = []string{"ssd", "hdd"}[i%2]
	}
	return nodes
}

func subsetOf(values ...string) *rapid.Generator[[]string] {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(values), 0, len(values), rapid.ID)
}

func drawRequirement(t *rapid.T) requirement {
	values := map[string][]string{zoneKey: {"a", "b", "c"}, betaKey: {"a", "b"}, "disk": {"ssd", "hdd"}, hostKey: {"a-1", "a-3", "b-1"}}
	r := requirement{Key: rapid.SampledFrom([]string{"disk", zoneKey, betaKey, hostKey}).Draw(t, "key")}
	r.Values = subsetOf(values[r.Key]...).Draw(t, "values")
	operators := []corev1.NodeSelectorOperator{corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn}
	if len(r.Values) == 0 {
		operators = []corev1.NodeSelectorOperator{corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist}
	}
	r.Operator = rapid.SampledFrom(operators).Draw(t, "operator")
	return r
}

func drawNodeTerm(t *rapid.T) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: rapid.SliceOfN(rapid.Custom(drawRequirement), 0, 2).Draw(t, "expressions"),
		MatchFields:      rapid.SampledFrom([][]requirement{nil, nil, {in("metadata.name", "a-2")}, {in("metadata.name", "b-2")}}).Draw(t, "fields"),
	}
}

func drawPodTerm(t *rapid.T) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{
		TopologyKey: rapid.SampledFrom([]string{zoneKey, hostKey, betaKey}).Draw(t, "topology"),
		LabelSelector: rapid.SampledFrom([]*metav1.LabelSelector{
			scheduling.WebSelector(), {MatchLabels: map[string]string{"app": "web", "track": "stable"}}, {MatchLabels: map[string]string{"app": "db"}}, {}, nil,
		}).Draw(t, "selector").DeepCopy(),
	}
	if term.LabelSelector != nil {
		term.MatchLabelKeys = slices.DeleteFunc(subsetOf(hashKey, "track", "absent").Draw(t, "matchLabelKeys"),
			func(key string) bool { return term.LabelSelector.MatchLabels[key] != "" })
	}
	return term
}

func drawConstraint(t *rapid.T) corev1.TopologySpreadConstraint {
	like := drawPodTerm(t)
	c := corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: like.TopologyKey, LabelSelector: like.LabelSelector, MatchLabelKeys: like.MatchLabelKeys,
		WhenUnsatisfiable:  rapid.SampledFrom([]corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway}).Draw(t, "when"),
		NodeAffinityPolicy: rapid.Ptr(rapid.SampledFrom([]corev1.NodeInclusionPolicy{corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor}), true).Draw(t, "policy"),
	}
	if c.WhenUnsatisfiable == corev1.DoNotSchedule {
		c.MinDomains = rapid.Ptr(rapid.Int32Range(1, 3), true).Draw(t, "minDomains")
	}
	return c
}

// drawPod returns a valid pod of a Deployment, with any mix of placement rules.
func drawPod(t *rapid.T, namespace string) *corev1.Pod {
	pod := scheduling.NewPod(namespace)
	pod.Labels["track"], pod.Labels[hashKey] = "stable", "abc"
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-abc", UID: "1", Controller: new(true)}}
	pod.Spec.NodeSelector = rapid.SampledFrom([]map[string]string{nil, nil, {"disk": "ssd"}, {zoneKey: "a"}, {zoneKey: "b"}}).Draw(t, "nodeSelector")
	pod.Spec.TopologySpreadConstraints = rapid.SliceOfNDistinct(rapid.Custom(drawConstraint), 0, 3,
		func(c corev1.TopologySpreadConstraint) string { return c.TopologyKey + string(c.WhenUnsatisfiable) }).Draw(t, "constraints")

	var affinity corev1.Affinity
	if terms := rapid.SliceOfN(rapid.Custom(drawNodeTerm), 0, 3).Draw(t, "nodeTerms"); len(terms) > 0 {
		affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	if terms := rapid.SliceOfN(rapid.Custom(drawPodTerm), 0, 2).Draw(t, "antiAffinity"); len(terms) > 0 {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	}
	if affinity != (corev1.Affinity{}) {
		pod.Spec.Affinity = &affinity
	}
	return pod
}

// usable names the nodes that the scheduler's own matcher allows the pod, in one zone or in any ("").
func usable(pod *corev1.Pod, onlyZone string) (names []string) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, node := range mixedNodes() {
		if matches, _ := affinity.Match(node); matches && (onlyZone == "" || zoning.NodeOf(node.Labels).Zone == onlyZone) {
			names = append(names, node.Name)
		}
	}
	return names
}

// checkRefusal fails if a node of zone a would have suited the pod. A node that slips past
// "not in zone a" just because it lacks that one of the two zone labels does not count.
func checkRefusal(t *rapid.T, pod *corev1.Pod) {
	t.Helper()
	allowed := usable(pod, "a")
	for _, node := range mixedNodes() {
		node.Labels[zoneKey], node.Labels[betaKey] = "a", "a"
		if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); matches && slices.Contains(allowed, node.Name) {
			t.Fatalf("the pod was refused, but could have used node %s", node.Name)
		}
	}
}

func check(t *rapid.T, what, diff string) {
	t.Helper()
	if diff != "" {
		t.Fatalf("%s: %s", what, diff)
	}
}

func noError(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPropertiesOfThePublicFunctions(t *testing.T) {
	t.Parallel()
	mutate := func(pod *corev1.Pod) ([]string, error) {
		warnings, err := spread.PinToZone(&pod.Spec, "a", spread.PinOptions{BetaLabel: true})
		revision := spread.Revision{Namespace: pod.Namespace, Selector: scheduling.WebSelector(), PodLabels: pod.Labels, Key: hashKey}
		spread.ScopeToRevision(&pod.Spec, revision)
		spread.EnsureSpread(&pod.Spec, revision)
		return warnings, err
	}
	rapid.Check(t, func(t *rapid.T) {
		// Each case is cheap, so one check draws many.
		for range 10 {
			given := drawPod(t, "shop")
			template := corev1.PodTemplateSpec{ObjectMeta: given.ObjectMeta, Spec: given.Spec}
			_, err := spread.StampTemplate(&template)
			noError(t, err)
			again := template.DeepCopy()
			_, err = spread.StampTemplate(again)
			noError(t, err)
			check(t, "a second stamp", cmp.Diff(&template, again))

			once := given.DeepCopy()
			if _, err := mutate(once); errors.Is(err, spread.ErrZoneConflict) {
				checkRefusal(t, given)
				continue
			}
			check(t, "usable nodes", cmp.Diff(usable(given, "a"), usable(once, "")))
			twice := once.DeepCopy()
			warnings, err := mutate(twice)
			noError(t, err)
			check(t, "a second pass", cmp.Diff(once, twice)+strings.Join(warnings, "; "))
		}
	})
}

func TestPropertiesOfAdmission(t *testing.T) {
	useNodes(t, mixedNodes()...)
	control := newNamespace(t, nil)
	namespace := newNamespace(t, map[string]string{wellknown.LabelEnforceZone: "a", wellknown.LabelZoneSpread: "ensure"})
	ctx, replica := t.Context(), cluster.Webhook.Replicas[0]
	rapid.Check(t, func(t *rapid.T) {
		given := drawPod(t, control)
		noError(t, cluster.Client.Create(ctx, given.DeepCopy(), client.DryRunAll))

		given.Namespace = namespace
		admitted := given.DeepCopy()
		err := cluster.Client.Create(ctx, admitted, client.DryRunAll)
		if err != nil && strings.Contains(err.Error(), spread.ErrZoneConflict.Error()) {
			checkRefusal(t, given)
			return
		}
		noError(t, err) // The API server found the mutated pod valid.
		check(t, "usable nodes", cmp.Diff(usable(given, "a"), usable(admitted, "")))

		// A reinvocation sees the patched pod, before the API server merges matchLabelKeys.
		first, err := replica.Review(ctx, given)
		noError(t, err)
		second, err := replica.Review(ctx, applyPatch(t, given, first.Patch))
		noError(t, err)
		if !second.Allowed || second.Patch != nil || second.Warnings != nil {
			t.Fatalf("a second pass gave %v, warnings %q and patch %s", second.Result, second.Warnings, second.Patch)
		}
	})
}

func applyPatch(t *rapid.T, pod *corev1.Pod, encodedPatch []byte) *corev1.Pod {
	if encodedPatch == nil {
		return pod
	}
	patch, err := jsonpatch.DecodePatch(encodedPatch)
	noError(t, err)
	raw, err := json.Marshal(pod)
	noError(t, err)
	raw, err = patch.Apply(raw)
	noError(t, err)
	patched := &corev1.Pod{}
	noError(t, json.Unmarshal(raw, patched))
	return patched
}
