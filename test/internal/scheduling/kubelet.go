package scheduling

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The kubelets heed this annotation of a pod.
const (
	Behaviour = "scheduling.test/behaviour"
	// Crashing pods run, and never become ready.
	Crashing = "crashing"
	// Ignored pods keep the status that a test gives them.
	Ignored = "ignored"
)

// startKubelets does for every node what controllers wait on a kubelet for: it reports bound pods
// Ready, and confirms the end of deleted ones.
func (c *Cluster) startKubelets() error {
	informer := coreinformers.NewFilteredPodInformer(c.Clientset, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "spec.nodeName!="
	})
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	enqueue := func(pod any) { queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod)).String()) }
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }}); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	for range 4 {
		running.Go(func() {
			for key, stopped := queue.Get(); !stopped; key, stopped = queue.Get() {
				if pod, exists, _ := informer.GetStore().GetByKey(key); exists && c.syncPod(ctx, pod.(*corev1.Pod)) != nil {
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		})
	}
	c.stops = append(c.stops, func() error {
		cancel()
		queue.ShutDown()
		running.Wait()
		return nil
	})
	return nil
}

func (c *Cluster) syncPod(ctx context.Context, pod *corev1.Pod) (err error) {
	pods := c.Clientset.CoreV1().Pods(pod.Namespace)
	switch behaviour := pod.Annotations[Behaviour]; {
	case behaviour == Ignored:
	case behaviour == Crashing && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending:
		pod = pod.DeepCopy()
		pod.Status.Phase = corev1.PodRunning
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	case pod.DeletionTimestamp != nil:
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.Status.Phase == corev1.PodPending:
		pod = pod.DeepCopy()
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	return client.IgnoreNotFound(err)
}
