package webhook

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/spokewatch/spokewatch/internal/relist"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// watches keep what every admission needs: the nodes, and the namespaces that enforce a zone.
// What they return is shared and must not be changed.
type watches struct {
	nodeInformer      cache.SharedIndexInformer
	namespaceInformer cache.SharedIndexInformer
}

func newWatches(client kubernetes.Interface) *watches {
	nodes, namespaces := client.CoreV1().Nodes(), client.CoreV1().Namespaces()
	group := relist.NewGroup()
	w := &watches{
		nodeInformer:      group.NewInformer(source(client, nodes.List, nodes.Watch, ""), &corev1.Node{}, 0, nil),
		namespaceInformer: group.NewInformer(source(client, namespaces.List, namespaces.Watch, wellknown.LabelEnforceZone), &corev1.Namespace{}, 0, nil),
	}
	utilruntime.Must(w.nodeInformer.SetTransform(trimNode)) // Fails only on an informer that has started.
	return w
}

// source lists and watches the objects of one typed client that match a label selector.
func source[List runtime.Object](
	client kubernetes.Interface, list func(context.Context, metav1.ListOptions) (List, error), follow cache.WatchFuncWithContext, selector string,
) cache.ListerWatcher {
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return list(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return follow(ctx, options)
		},
	}, client)
}

// trimNode drops most of a node's size, which is in its status and managed fields.
func trimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	trimmed := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels},
		Spec:       node.Spec,
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			trimmed.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return trimmed, nil
}

func (w *watches) run(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { w.nodeInformer.RunWithContext(ctx) })
	running.Go(func() { w.namespaceInformer.RunWithContext(ctx) })
	running.Wait()
	return nil
}

func (w *watches) checkSynced() error {
	if !w.nodeInformer.HasSynced() || !w.namespaceInformer.HasSynced() {
		return errors.New("nodes and namespaces have not been listed yet; the webhook's log has the cause")
	}
	return nil
}

func (w *watches) waitUntilSynced(ctx context.Context) error {
	if w.checkSynced() == nil {
		return nil
	}
	cache.WaitForCacheSync(ctx.Done(), w.nodeInformer.HasSynced, w.namespaceInformer.HasSynced)
	return w.checkSynced()
}

func (w *watches) nodes() nodeList {
	listed, _ := corelisters.NewNodeLister(w.nodeInformer.GetIndexer()).List(labels.Everything()) // Reads memory; cannot fail.
	return newNodeList(listed)
}

// pinnedNamespace returns nil unless the namespace is known to have a pin.
func (w *watches) pinnedNamespace(name string) *corev1.Namespace {
	namespace, err := corelisters.NewNamespaceLister(w.namespaceInformer.GetIndexer()).Get(name)
	if err != nil || pinOf(namespace) == "" {
		return nil
	}
	return namespace
}
