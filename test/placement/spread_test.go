package placement

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/spread"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var fullControl = flag.Bool("full-control", false, "Run all 20 rollouts without the webhook, rather than stop at the first skewed one.")

func each(count int) map[string]int { return map[string]int{"a": count, "b": count, "c": count} }

func expectZones(t *testing.T, want map[string]int, pods []corev1.Pod) {
	t.Helper()
	if got := scheduling.CountByZone(pods); !maps.Equal(got, want) {
		t.Errorf("pods by zone are %v, want %v", got, want)
	}
}

func TestRolloutWithZoneAntiAffinity(t *testing.T) {
	t.Parallel()
	t.Run("control stalls", func(t *testing.T) {
		deployment := scheduling.NewDeployment(newNamespace(t, nil), 3, scheduling.OnePerZone)
		deploy(t, deployment)
		must(t, cluster.StartRollout(t.Context(), deployment))
		awaitEvent(t, deployment.Namespace, "FailedScheduling")
		pods, err := cluster.Pods(t.Context(), deployment.Namespace)
		must(t, err)
		expectZones(t, map[string]int{"a": 1, "b": 1, "c": 1, "": 1}, pods)
	})
	t.Run("scope finishes", func(t *testing.T) {
		deployment := scheduling.NewDeployment(newNamespace(t, spreadMode("scope")), 3, scheduling.OnePerZone)
		deploy(t, deployment)
		for range 3 {
			expectZones(t, each(1), rollOut(t, deployment))
		}
		expectNoFailedScheduling(t, deployment.Namespace)
	})
	t.Run("a stamped template finishes without the webhook", func(t *testing.T) {
		stamp := func(spec *appsv1.DeploymentSpec) {
			spec.Template.Spec.Containers[0].Image += "0"
			_, err := spread.StampTemplate(&spec.Template)
			must(t, err)
		}
		deployment := scheduling.NewDeployment(newNamespace(t, nil), 3)
		stamp(&deployment.Spec)
		expectZones(t, each(1), deploy(t, deployment))
		must(t, cluster.Change(t.Context(), deployment, stamp))
		expectZones(t, each(1), settled(t, deployment))
		expectNoFailedScheduling(t, deployment.Namespace)
	})
	t.Run("opting in rescues a stalled rollout", func(t *testing.T) {
		namespace := fmt.Sprint("rescue-", namespaces.Add(1))
		must(t, cluster.RescueRollout(t.Context(), namespace, io.Discard))
		pods, err := cluster.Pods(t.Context(), namespace)
		must(t, err)
		expectZones(t, each(1), pods)
	})
}

func TestRolloutWithZoneSpread(t *testing.T) {
	t.Parallel()
	const rollouts = 20
	t.Run("control ends skewed", func(t *testing.T) {
		t.Parallel()
		deployment := scheduling.NewDeployment(newNamespace(t, nil), 6, evenOverZones)
		deploy(t, deployment)
		done, skewed := 0, 0
		for ; done < rollouts && (skewed == 0 || *fullControl); done++ {
			if !maps.Equal(scheduling.CountByZone(rollOut(t, deployment)), each(2)) {
				skewed++
			}
		}
		t.Logf("%d of %d rollouts ended skewed", skewed, done)
		if skewed == 0 {
			t.Error("the problem that scoping solves did not show")
		}
	})
	t.Run("scope ends even", func(t *testing.T) {
		t.Parallel()
		deployment := scheduling.NewDeployment(newNamespace(t, spreadMode("scope")), 6, evenOverZones)
		deploy(t, deployment)
		for range rollouts {
			expectZones(t, each(2), rollOut(t, deployment))
		}
		expectNoFailedScheduling(t, deployment.Namespace)
	})
}

func placementOf(spec corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{Affinity: spec.Affinity, TopologySpreadConstraints: spec.TopologySpreadConstraints}
}

// awaitPods returns the namespace's pods once that many have a node.
func awaitPods(t *testing.T, namespace string, count int) (pods []corev1.Pod) {
	t.Helper()
	wait.Eventually(t, func() (err error) {
		if pods, err = cluster.Pods(t.Context(), namespace); err == nil && (len(pods) != count || scheduling.CountByZone(pods)[""] > 0) {
			err = fmt.Errorf("pods by zone are %v, want %d in all", scheduling.CountByZone(pods), count)
		}
		return err
	})
	return pods
}

func TestStatefulSetPodsAreUnchanged(t *testing.T) {
	t.Parallel()
	for _, labels := range []map[string]string{nil, spreadMode("scope"), spreadMode("ensure")} {
		for _, rules := range [][]func(*corev1.PodSpec){nil, {scheduling.OnePerZone, evenOverZones}} {
			like := scheduling.NewDeployment(newNamespace(t, labels), 3, rules...)
			must(t, cluster.Client.Create(t.Context(), &appsv1.StatefulSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.StatefulSetSpec{
				Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: *like.Spec.Template.DeepCopy(),
			}}))
			for _, pod := range awaitPods(t, like.Namespace, 3) {
				if diff := cmp.Diff(placementOf(like.Spec.Template.Spec), placementOf(pod.Spec)); diff != "" {
					t.Errorf("namespace labels %v: %s", labels, diff)
				}
			}
		}
	}
}

func TestPodsWithMatchLabelKeysStayValid(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		labels map[string]string
		key    string
		scoped bool
	}{
		{nil, hashKey, true},
		{spreadMode("ensure"), hashKey, true},
		{nil, "track", false},
		{spreadMode("ensure"), "track", true},
	} {
		deployment := scheduling.NewDeployment(newNamespace(t, test.labels), 3, scheduling.OnePerZone, evenOverZones, func(spec *corev1.PodSpec) {
			spec.TopologySpreadConstraints[0].MatchLabelKeys = []string{test.key}
			spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].MatchLabelKeys = []string{test.key}
		})
		deployment.Spec.Template.Labels["track"] = "stable"
		pod := deploy(t, deployment)[0]
		for _, selector := range []*metav1.LabelSelector{
			pod.Spec.TopologySpreadConstraints[0].LabelSelector,
			pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector,
		} {
			parsed, err := metav1.LabelSelectorAsSelector(selector)
			must(t, err)
			if _, scoped := parsed.RequiresExactMatch(hashKey); scoped != test.scoped {
				t.Errorf("%+v: the selector is %s", test, parsed)
			}
		}
	}
}

func TestRuleAimedAtMoreWorkloadsIsUnchanged(t *testing.T) {
	t.Parallel()
	deployment := scheduling.NewDeployment(newNamespace(t, spreadMode("scope")), 1, scheduling.OnePerZone, evenOverZones)
	deployment.Spec.Selector.MatchLabels["track"], deployment.Spec.Template.Labels["track"] = "canary", "canary"
	if diff := cmp.Diff(placementOf(deployment.Spec.Template.Spec), placementOf(deploy(t, deployment)[0].Spec)); diff != "" {
		t.Error(diff)
	}
}

func TestRuleThatStallsUnderScopeGetsAnEvent(t *testing.T) {
	t.Parallel()
	chart := func(edit func(*appsv1.Deployment)) *appsv1.Deployment {
		deployment := scheduling.NewDeployment(newNamespace(t, spreadMode("scope")), 3, scheduling.OnePerZone)
		deployment.Spec.Selector.MatchLabels["instance"], deployment.Spec.Template.Labels["instance"] = "prod", "prod"
		edit(deployment)
		deploy(t, deployment)
		return deployment
	}
	// Two ways out: one that the Event advises, and rollouts that do not surge.
	unaffected := []*appsv1.Deployment{
		chart(func(d *appsv1.Deployment) {
			d.Spec.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].MatchLabelKeys = []string{hashKey}
		}),
		chart(func(d *appsv1.Deployment) {
			d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}),
	}
	stalling := chart(func(*appsv1.Deployment) {})
	must(t, cluster.StartRollout(t.Context(), stalling))
	awaitEvent(t, stalling.Namespace, "FailedScheduling")
	awaitEvent(t, stalling.Namespace, "RuleNotScoped")
	if described := kubectl(t, "-n", stalling.Namespace, "describe", "deployment", stalling.Name); !strings.Contains(described, "does not select on instance") {
		t.Errorf("the Deployment does not say why it stalls:\n%s", described)
	}
	for _, deployment := range unaffected {
		expectZones(t, each(1), rollOut(t, deployment))
		if events, err := cluster.Events(t.Context(), deployment.Namespace, "RuleNotScoped"); err != nil || len(events) > 0 {
			t.Errorf("got Events %v and error %v", events, err)
		}
	}
}

func TestEnsureKeepsTheSpreadOverHosts(t *testing.T) {
	// Left to its other preferences, the scheduler favours the large node of each zone.
	nodes := threeZones()
	for i := 1; i < len(nodes); i += 2 {
		nodes[i].Status.Capacity[corev1.ResourceCPU] = resource.MustParse("16")
	}
	useNodes(t, nodes...)
	hostsUsed := func(labels map[string]string, rules ...func(*corev1.PodSpec)) int {
		deployment := scheduling.NewDeployment(newNamespace(t, labels), 6, rules...)
		deployment.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
		hosts := map[string]bool{}
		for _, pod := range deploy(t, deployment) {
			hosts[pod.Spec.NodeName] = true
		}
		return len(hosts)
	}
	if byDefault, ensured, zonesOnly := hostsUsed(nil), hostsUsed(spreadMode("ensure")), hostsUsed(nil, evenOverZones); byDefault != 6 || ensured != 6 || zonesOnly != 3 {
		t.Errorf("six pods use %d hosts by default, %d with ensure, and %d with only a zone constraint", byDefault, ensured, zonesOnly)
	}
}

func TestEnsureLeavesNoPodUnschedulable(t *testing.T) {
	zoneDown := threeZones()
	for _, node := range zoneDown[4:] {
		node.Status.Conditions[0].Status = corev1.ConditionUnknown
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}}
	}
	tests := map[string]struct {
		nodes []*corev1.Node
		want  map[string]int
		// hardRuleStrands says that a plain DoNotSchedule constraint would leave pods Pending.
		hardRuleStrands bool
	}{
		"three zones":   {threeZones(), each(2), false},
		"one zone":      {scheduling.Workers("a"), map[string]int{"a": 6}, false},
		"no zones":      {[]*corev1.Node{scheduling.NewNode("x-1", ""), scheduling.NewNode("y-1", "")}, map[string]int{"x": 3, "y": 3}, true},
		"one zone down": {zoneDown, map[string]int{"a": 3, "b": 3}, true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			useNodes(t, test.nodes...)
			deployment := scheduling.NewDeployment(newNamespace(t, spreadMode("ensure")), 6)
			deploy(t, deployment)
			pods := rollOut(t, deployment)
			expectZones(t, test.want, pods)
			expectNoFailedScheduling(t, deployment.Namespace)
			if added := pods[0].Spec.TopologySpreadConstraints; len(added) == 0 || added[0].MaxSkew != 1 ||
				!maps.Equal(added[0].LabelSelector.MatchLabels, map[string]string{"app": "web", hashKey: pods[0].Labels[hashKey]}) {
				t.Errorf("the pod's constraints are %v", added)
			}

			if added := deploy(t, scheduling.NewDeployment(newNamespace(t, nil), 1))[0].Spec.TopologySpreadConstraints; added != nil {
				t.Errorf("the control's constraints are %v", added)
			}
			if test.hardRuleStrands {
				control := scheduling.NewDeployment(newNamespace(t, nil), 6, evenOverZones)
				must(t, cluster.Client.Create(t.Context(), control))
				awaitEvent(t, control.Namespace, "FailedScheduling")
			}
		})
	}
}
