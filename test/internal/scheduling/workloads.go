package scheduling

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewPod returns a pod of the app "web" that gets a name when it is created.
func NewPod(namespace string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "web-", Labels: WebSelector().MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:0"}}},
	}
}

// WebSelector selects the pods of NewPod and NewDeployment.
func WebSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
}

// NewDeployment returns the Deployment "web", which starts one new pod before it ends an old one.
func NewDeployment(namespace string, replicas int32, rules ...func(*corev1.PodSpec)) *appsv1.Deployment {
	pod := NewPod(namespace)
	for _, add := range rules {
		add(&pod.Spec)
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: WebSelector(),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
			Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
				MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0)),
			}},
		},
	}
}

// OnePerZone requires the pods of "web" to be in different zones.
func OnePerZone(spec *corev1.PodSpec) {
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelTopologyZone, LabelSelector: WebSelector()}},
	}}
}

// CreateNamespace creates a namespace with the given labels.
func (c *Cluster) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	return c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

// Change patches a Deployment with an edit to its spec.
func (c *Cluster) Change(ctx context.Context, deployment *appsv1.Deployment, edit func(*appsv1.DeploymentSpec)) error {
	before := client.MergeFrom(deployment.DeepCopy())
	edit(&deployment.Spec)
	return c.Client.Patch(ctx, deployment, before)
}

// StartRollout gives the Deployment an image that it has not had before.
func (c *Cluster) StartRollout(ctx context.Context, deployment *appsv1.Deployment) error {
	return c.Change(ctx, deployment, func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Containers[0].Image = fmt.Sprintf("web:%d", deployment.Generation)
	})
}

// WaitForRollout returns the namespace's pods once they are just the Deployment's newest, all running.
func (c *Cluster) WaitForRollout(ctx context.Context, deployment *appsv1.Deployment) (pods []corev1.Pod, err error) {
	err = poll(ctx, func() error {
		if pods, err = c.Pods(ctx, deployment.Namespace); err != nil {
			return err
		}
		image := deployment.Spec.Template.Spec.Containers[0].Image
		if len(pods) != int(*deployment.Spec.Replicas) || slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Spec.Containers[0].Image != image || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
		}) {
			return fmt.Errorf("the rollout of %s in %s has not finished: pods by zone are %v", image, deployment.Namespace, CountByZone(pods))
		}
		return nil
	})
	return pods, err
}

// WaitUntilScheduled refreshes the pod until it has a node.
func (c *Cluster) WaitUntilScheduled(ctx context.Context, pod *corev1.Pod) error {
	return poll(ctx, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Spec.NodeName != "" {
			return err
		}
		return fmt.Errorf("pod %s has no node: %v", pod.Name, pod.Status.Conditions)
	})
}

// WaitForEvent returns the first Event of the namespace that has the reason.
func (c *Cluster) WaitForEvent(ctx context.Context, namespace, reason string) (event corev1.Event, err error) {
	err = poll(ctx, func() error {
		events, err := c.Events(ctx, namespace, reason)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			return fmt.Errorf("namespace %s has no %s event", namespace, reason)
		}
		event = events[0]
		return nil
	})
	return event, err
}

// Events lists the Events of a namespace that have the reason.
func (c *Cluster) Events(ctx context.Context, namespace, reason string) ([]corev1.Event, error) {
	var list corev1.EventList
	err := c.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{"reason": reason})
	return list.Items, err
}

// Pods lists the pods of a namespace.
func (c *Cluster) Pods(ctx context.Context, namespace string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.Client.List(ctx, &list, client.InNamespace(namespace))
	return list.Items, err
}

// CountByZone counts pods on the nodes that Workers makes. Pods without a node count under "".
func CountByZone(pods []corev1.Pod) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[ZoneOf(pod.Spec.NodeName)]++
	}
	return counts
}
