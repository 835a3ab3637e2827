package drains

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestWeAnswerAsTheEvictionAPIDoes(t *testing.T) { compareEvictions(t, 20) }

func TestWeAnswerAsTheEvictionAPIDoesForManyPods(t *testing.T) {
	wait.Slow(t, "evicts a thousand pods")
	compareEvictions(t, 150)
}

func compareEvictions(t *testing.T, namespaces int) {
	cluster, ctx := startCluster(t), t.Context()
	for seed := *firstSeed; seed < *firstSeed+namespaces; seed++ {
		generateNamespace(t, cluster, seed)
	}
	var budgets policyv1.PodDisruptionBudgetList
	wait.Eventually(t, func() error {
		must(t, cluster.Client.List(ctx, &budgets))
		return controllerHasCaughtUp(t, cluster, "", budgets.Items)
	})
	// The controller leaves a condition's time alone while its status stays the same.
	for _, b := range budgets.Items {
		must(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
			must(t, cluster.Client.Get(ctx, client.ObjectKeyFromObject(&b), &b))
			b.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
			return cluster.Client.Status().Update(ctx, &b)
		}))
	}

	pods, err := cluster.Pods(ctx, "")
	must(t, err)
	wantRefused, wantHeld, held := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, pod := range pods {
		name := pod.Namespace + "/" + pod.Name
		wantRefused[name] = refused(t, cluster, &pod)
		owner := metav1.GetControllerOf(&pod)
		if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; !wantRefused[name] || mirror || owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		held[name] = true
		for _, b := range budgets.Items {
			if selects(t, &b, &pod) {
				wantHeld[b.Namespace+"/"+b.Name] = true
			}
		}
	}

	conn, err := remote.Trusted(cluster.Config)
	must(t, err)
	index, failure := source.ListBudgets(ctx, conn)
	gotRefused, reasons := map[string]bool{}, map[eviction.Reason]int{}
	if failure == nil {
		failure = source.ListAll(ctx, conn, remote.Request{Path: "/api/v1/pods"}, func(pod *eviction.Pod) *remote.Failure {
			gotRefused[pod.String()] = index.Refusal(pod).Refused()
			reasons[index.Refusal(pod).Reason]++
			return nil
		})
	}
	reading := source.Budgets.Reread(ctx, conn)
	if failure != nil || reading.Failure != nil {
		t.Fatal(failure, reading.Failure)
	}
	if diff := cmp.Diff(wantRefused, gotRefused); diff != "" {
		t.Errorf("refused pods (-the API +ours):\n%s", diff)
	}
	var facts source.Facts
	reading.Apply(&facts)
	gotHeld := map[string]bool{}
	for _, hold := range facts.Budgets.Holds {
		if gotHeld[hold.Budget] = true; !held[hold.Pod] {
			t.Errorf("%+v names a pod that would not hold up a drain", hold)
		}
	}
	if diff := cmp.Diff(wantHeld, gotHeld); diff != "" {
		t.Errorf("blocking budgets (-the API +ours):\n%s", diff)
	}
	t.Logf("%d pods under %d budgets, of which %d block; answers: %v", len(pods), len(budgets.Items), len(wantHeld), reasons)
	if got := slices.Sorted(maps.Keys(reasons)); len(got) < 5 {
		t.Errorf("the seeds gave only the answers %q", got)
	}
}

func selects(t *testing.T, b *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	must(t, err)
	return b.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels))
}

func controllerHasCaughtUp(t *testing.T, cluster *scheduling.Cluster, namespace string, budgets []policyv1.PodDisruptionBudget) error {
	pods, err := cluster.Pods(t.Context(), namespace)
	must(t, err)
	for _, b := range budgets {
		healthy := int32(0)
		for _, pod := range pods {
			if pod.Namespace == b.Namespace && selects(t, &b, &pod) && ready(&pod) && pod.DeletionTimestamp == nil {
				healthy++
			}
		}
		failed := len(b.Status.Conditions) > 0 && b.Status.Conditions[0].Reason == policyv1.SyncFailedReason
		if !failed && (b.Status.ObservedGeneration < b.Generation || b.Status.CurrentHealthy != healthy || len(b.Status.DisruptedPods) > 0) {
			return fmt.Errorf("budget %s/%s has %d healthy pods, and says %+v", b.Namespace, b.Name, healthy, b.Status)
		}
	}
	return nil
}

// generateNamespace makes a few workloads, and then budgets. The owners with a scale are ReplicationControllers,
// whose controller is not running, so that the pods stay as they are made.
func generateNamespace(t *testing.T, cluster *scheduling.Cluster, seed int) {
	d, ctx, namespace := diceOf(seed), t.Context(), fmt.Sprint("seed-", seed)
	must(t, cluster.CreateNamespace(ctx, namespace, nil))
	apps := []string{"a", "b", "c", "d"}
	for _, app := range apps[:2+d.IntN(2)] {
		template := scheduling.NewPod(namespace)
		template.GenerateName, template.Labels = "", map[string]string{"app": app, "tier": pick(d, "front", "back")}
		count := 1 + d.IntN(4)
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "ReplicationController", Name: app, UID: "gone", Controller: new(true)}
		switch d.IntN(10) {
		case 0:
		case 1:
			owner.APIVersion, owner.Kind = "apps/v1", "DaemonSet"
			template.OwnerReferences = []metav1.OwnerReference{owner}
		case 2:
			owner.APIVersion, owner.Kind = "batch/v1", "Job"
			template.OwnerReferences = []metav1.OwnerReference{owner}
		default:
			controller := &corev1.ReplicationController{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app},
				Spec: corev1.ReplicationControllerSpec{
					Replicas: new(int32(count + pick(d, 0, 0, 0, 1))),
					Template: &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
				},
			}
			must(t, cluster.Client.Create(ctx, controller))
			owner.UID = controller.UID
			template.OwnerReferences = []metav1.OwnerReference{owner}
		}
		crashing := d.oneIn(5)
		for i := range count {
			generatePod(t, cluster, d, template, fmt.Sprint(app, "-", i), crashing)
		}
	}
	for i := range 1 + d.IntN(3) {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("budget-", i)}}
		own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": apps[i]}}
		expression := func(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
			return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
		}
		if budget.Spec.Selector = own; d.oneIn(3) {
			budget.Spec.Selector = pick(d, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "back"}},
				expression("app", metav1.LabelSelectorOpIn, "c", pick(d, apps...)), expression("app", metav1.LabelSelectorOpNotIn, "a", "b"),
				expression("tier", metav1.LabelSelectorOpExists), expression("app", metav1.LabelSelectorOpDoesNotExist))
		}
		switch amount := new(intstr.Parse(pick(d, "0", "1", "1", "1", "2", "3", "0%", "50%", "100%"))); d.IntN(11) / 5 {
		case 0:
			budget.Spec.MinAvailable = amount
		case 1:
			budget.Spec.MaxUnavailable = amount
		}
		budget.Spec.UnhealthyPodEvictionPolicy = pick(d, nil, nil, new(policyv1.IfHealthyBudget), new(policyv1.AlwaysAllow))
		must(t, cluster.Client.Create(ctx, budget))
	}
}

func generatePod(t *testing.T, cluster *scheduling.Cluster, d dice, template *corev1.Pod, name string, crashing bool) {
	pod := template.DeepCopy()
	pod.Name, pod.Spec.NodeName, pod.Annotations = name, "worker", map[string]string{scheduling.Behaviour: scheduling.Ignored}
	if len(pod.OwnerReferences) == 0 && d.oneIn(3) {
		pod.Annotations[corev1.MirrorPodAnnotationKey] = "hash"
	}
	must(t, cluster.Client.Create(t.Context(), pod))
	if pod.Status.Phase = corev1.PodRunning; d.oneIn(6) {
		pod.Status.Phase = pick(d, corev1.PodPending, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown)
	} else if !crashing && !d.oneIn(6) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	must(t, cluster.Client.Status().Update(t.Context(), pod))
	if d.oneIn(15) {
		must(t, cluster.Client.Delete(t.Context(), pod))
	}
}
