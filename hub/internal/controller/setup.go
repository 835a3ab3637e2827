package controller

import (
	"context"
	"errors"
	"fmt"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/target"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	name = "spokewatch"
	// Workers wait only for the hub. This many keep going while a few sit in a slow admission webhook.
	workers = 16
	// inputIndex finds the ClusterDeployments that read an object, by "Kind/name".
	inputIndex = "input"
)

var (
	clusterDeploymentKind = hivev1.SchemeGroupVersion.WithKind("ClusterDeployment")
	secretKind            = corev1.SchemeGroupVersion.WithKind("Secret")
	managedClusterKind    = schema.GroupVersionKind{Group: clusterv1.GroupName, Version: "v1", Kind: "ManagedCluster"}
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Add registers the controller with a manager whose cache was built from CacheOptions.
func Add(ctx context.Context, mgr manager.Manager, links *fleet.Fleet, options Options) error {
	rawClient, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("creating a client: %w", err)
	}
	r := &reconciler{
		options:  options,
		cache:    mgr.GetCache(),
		fleet:    links,
		recorder: mgr.GetEventRecorder(name),
		metrics:  newMetrics(),
		clusters: map[types.NamespacedName]*cluster{},
		startUp:  map[types.UID]struct{}{},
	}
	r.writer = newWriter(mgr.GetClient(), options, r.metrics)
	for _, collector := range append(r.collectors(), links.Collectors()...) {
		if err := options.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering metrics: %w", err)
		}
	}
	ctrl, err := controller.New(name, mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
			r.queue = newQueue(name, limiter)
			return r.queue
		},
	})
	if err != nil {
		return fmt.Errorf("creating the controller: %w", err)
	}
	// Asking for the informer now, and not when elected, keeps a standby's cache warm.
	watch := func(ctx context.Context, object client.Object, events handler.EventHandler) error {
		informer, err := r.cache.GetInformer(ctx, object, dontWaitForSync)
		if err != nil {
			return err
		}
		return ctrl.Watch(&source.Informer{Informer: informer, Handler: events})
	}
	r.inputs = &inputs{
		cache: r.cache, live: mgr.GetAPIReader(), raw: rawClient.RESTClient(),
		watchAssisted: func(ctx context.Context) error {
			return watch(ctx, metadataOf(target.AgentClusterInstall), r.onInput(target.AgentClusterInstall))
		},
	}
	err = errors.Join(
		r.cache.IndexField(ctx, &hivev1.ClusterDeployment{}, inputIndex, inputsOf),
		watch(ctx, &hivev1.ClusterDeployment{}, r.onClusterDeployment()),
		watch(ctx, metadataOf(secretKind), r.onInput(secretKind)),
	)
	if err == nil && options.Mirror {
		err = watch(ctx, metadataOf(managedClusterKind), r.onManagedCluster())
	}
	if err != nil {
		return fmt.Errorf("watching the hub: %w", err)
	}
	return nil
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

func (r *reconciler) enqueue(request reconcile.Request, lane pace.Lane) {
	if r.options.Owns(request.NamespacedName) {
		r.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorityOf(lane))}, request)
	}
}

func requestFor(object client.Object) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}
}

// onClusterDeployment filters nothing out: a reconcile is cheap, and a write waits for the next version.
func (r *reconciler) onClusterDeployment() handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) {
			request, lane := requestFor(e.Object), pace.Normal
			if e.IsInInitialList && r.options.Owns(request.NamespacedName) {
				lane = pace.Bulk
				r.mu.Lock()
				r.startUp[e.Object.GetUID()] = struct{}{}
				r.mu.Unlock()
			}
			r.enqueue(request, lane)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			lane := pace.Normal
			if e.ObjectOld.GetAnnotations()[wellknown.AnnotationResync] != e.ObjectNew.GetAnnotations()[wellknown.AnnotationResync] {
				lane = pace.Urgent
			}
			r.enqueue(requestFor(e.ObjectNew), lane)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { r.enqueue(requestFor(e.Object), pace.Normal) },
	}
}

// onAnyEvent calls back for every event, in the Bulk lane for those of the initial list.
func onAnyEvent(handle func(context.Context, client.Object, pace.Lane)) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ queue) {
			lane := pace.Normal
			if e.IsInInitialList {
				lane = pace.Bulk
			}
			handle(ctx, e.Object, lane)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) { handle(ctx, e.ObjectNew, pace.Normal) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) { handle(ctx, e.Object, pace.Normal) },
	}
}

func (r *reconciler) onInput(kind schema.GroupVersionKind) handler.EventHandler {
	return onAnyEvent(func(ctx context.Context, object client.Object, lane pace.Lane) {
		var readers hivev1.ClusterDeploymentList
		// Listing from an indexed cache fails only at shutdown.
		_ = r.cache.List(ctx, &readers, client.InNamespace(object.GetNamespace()), client.MatchingFields{inputIndex: kind.Kind + "/" + object.GetName()})
		for i := range readers.Items {
			r.enqueue(requestFor(&readers.Items[i]), lane)
		}
	})
}

func (r *reconciler) onManagedCluster() handler.EventHandler {
	return onAnyEvent(func(_ context.Context, object client.Object, lane pace.Lane) {
		r.enqueue(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: object.GetName(), Name: object.GetName()}}, lane)
	})
}

func inputsOf(object client.Object) []string {
	cd := object.(*hivev1.ClusterDeployment)
	switch {
	case cd.Spec.Installed:
		return []string{secretKind.Kind + "/" + target.KubeconfigSecret(cd)}
	case target.InstallConfigSecret(cd) != "":
		return []string{secretKind.Kind + "/" + target.InstallConfigSecret(cd)}
	case target.AssistedInstall(cd) != "":
		return []string{target.AgentClusterInstall.Kind + "/" + target.AssistedInstall(cd)}
	}
	return nil
}
