package placement

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"text/template"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Starting the cluster applied config/spoke, so these tests look at what it installed.

func TestDeadWebhookBlocksOnlyPinnedNamespaces(t *testing.T) {
	cluster.Webhook.Down.Store(true)
	defer cluster.Webhook.Down.Store(false)
	create := func(pod *corev1.Pod) error { return cluster.Client.Create(t.Context(), pod, client.DryRunAll) }

	spared := []string{newNamespace(t, nil), newNamespace(t, spreadMode("ensure"))}
	for _, extra := range []labels.Set{{"openshift.io/run-level": "0"}, {"app.kubernetes.io/name": "spokewatch"}} {
		spared = append(spared, newNamespace(t, labels.Merge(pin("a"), extra)))
	}
	system := fmt.Sprint("openshift-test-", namespaces.Add(1))
	must(t, cluster.CreateNamespace(t.Context(), system, pin("a")))
	ordinary := newNamespace(t, nil)
	kubectl(t, "label", "namespace", metav1.NamespaceSystem, scheduling.WebhookName, ordinary, wellknown.LabelEnforceZone+"=a")

	// Once the namespace that was labelled last is blocked, the API server has seen every label.
	wait.Eventually(t, func() error {
		if err := create(scheduling.NewPod(ordinary)); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("a pod in a pinned namespace did not wait for the webhook"), err)
		}
		return nil
	})
	for _, namespace := range append(spared, system, metav1.NamespaceSystem) {
		if err := create(scheduling.NewPod(namespace)); err != nil {
			t.Errorf("namespace %s: %v", namespace, err)
		}
	}
	own := awaitPods(t, scheduling.WebhookName, 2)[0]
	must(t, create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: own.Namespace, Name: "another"}, Spec: own.Spec}))
}

func TestServiceAndBudgetCoverTheReplicas(t *testing.T) {
	t.Parallel()
	key := client.ObjectKey{Namespace: scheduling.WebhookName, Name: scheduling.WebhookName}
	var service corev1.Service
	var budget policyv1.PodDisruptionBudget
	must(t, cluster.Client.Get(t.Context(), key, &service))
	must(t, cluster.Client.Get(t.Context(), key, &budget))
	// That the pods exist shows that they pass the namespace's "restricted" Pod Security level.
	pod := awaitPods(t, key.Namespace, 2)[0]

	for _, selector := range []labels.Set{service.Spec.Selector, budget.Spec.Selector.MatchLabels} {
		if len(selector) == 0 || !selector.AsSelector().Matches(labels.Set(pod.Labels)) {
			t.Errorf("selector %v misses a pod with labels %v", selector, pod.Labels)
		}
	}
	container := pod.Spec.Containers[0]
	targets := map[string]int32{}
	for _, port := range container.Ports {
		targets[port.Name] = port.ContainerPort
	}
	for _, port := range service.Spec.Ports {
		if flag := fmt.Sprintf("--%s-bind-address=:%d ", port.Name, targets[port.TargetPort.StrVal]); !strings.Contains(strings.Join(container.Args, " "), flag) {
			t.Errorf("service port %s needs the argument %s", port.Name, flag)
		}
	}
	if issued, mounted := service.Annotations["service.beta.openshift.io/serving-cert-secret-name"], pod.Spec.Volumes[0].Secret.SecretName; issued != mounted {
		t.Errorf("the certificate goes to Secret %q, but the pod mounts %q", issued, mounted)
	}
}

func TestWebhookLacksRightsThatItDoesNotNeed(t *testing.T) {
	t.Parallel()
	for right, want := range map[string]bool{
		"patch namespaces": true, "delete namespaces": false, "create namespaces": false, "get secrets": false, "list secrets": false,
		"create pods": false, "patch pods": false, "delete pods": false, "patch nodes": false, "patch persistentvolumes": false,
	} {
		verb, resource, _ := strings.Cut(right, " ")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               fmt.Sprintf("system:serviceaccount:%[1]s:%[1]s", scheduling.WebhookName),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: scheduling.WebhookName, Verb: verb, Resource: resource},
		}}
		must(t, cluster.Client.Create(t.Context(), review))
		if review.Status.Allowed != want {
			t.Errorf("%s: allowed is %t", right, review.Status.Allowed)
		}
	}
}

func TestCertManagerOverlayReplacesTheServiceCA(t *testing.T) {
	t.Parallel()
	rendered := kubectl(t, "kustomize", program.InRepo("config", "spoke-cert-manager"))
	for text, want := range map[string]int{
		"service.beta.openshift.io": 0,
		"cert-manager.io/inject-ca-from: spokewatch-spoke/spokewatch-spoke\n": 1,
		"- spokewatch-spoke.spokewatch-spoke.svc\n":                           1,
		"secretName: spokewatch-spoke-tls\n":                                  2, // Issued, and mounted.
	} {
		if got := strings.Count(rendered, text); got != want {
			t.Errorf("%q occurs %d times, want %d", text, got, want)
		}
	}
}

func TestSampleSelectorSyncSetDeliversThePin(t *testing.T) {
	t.Parallel()
	kubectl(t, "apply", "-f", program.InRepo("config", "samples", "selectorsyncset-pinned-zone.yaml"))
	var set hivev1.SelectorSyncSet
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "my-app-pinned-zone"}, &set))
	if set.Spec.ResourceApplyMode == hivev1.SyncResourceApplyMode || len(set.Spec.Resources) > 0 || !set.Spec.EnablePatchTemplates {
		t.Errorf("the sample must only patch, with templates: %+v", set.Spec.SyncSetCommonSpec)
	}
	pinned, optedIn := labels.Set{wellknown.LabelPinnedZone: "b"}, labels.Set{"example.com/my-app": "true"}
	onHub := labels.Merge(pinned, optedIn)
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterDeploymentSelector)
	must(t, err)
	if !selector.Matches(onHub) || selector.Matches(pinned) || selector.Matches(optedIn) {
		t.Errorf("the selector is %s", selector)
	}

	// No Hive runs here, so the test renders and applies the patch as Hive's API documents.
	patch := set.Spec.Patches[0]
	parsed, err := template.New("patch").Funcs(template.FuncMap{"fromCDLabel": onHub.Get}).Parse(patch.Patch)
	must(t, err)
	var rendered strings.Builder
	must(t, parsed.Execute(&rendered, nil))
	namespace := newNamespace(t, nil)
	kubectl(t, "patch", patch.Kind, namespace, "--type", patch.PatchType, "--patch", rendered.String())
	if stored := storedPin(t, namespace); stored != "b" {
		t.Errorf("the pin is %q", stored)
	}
}
