package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// inputIndex finds the clusters that read an object, by "Kind/name".
const inputIndex = "input"

var dontWaitForSync = cache.BlockUntilSynced(false)

// watches turn the hub's events into reconciles.
type watches struct {
	*reconciler
	informers  cache.Informers
	controller controller.Controller

	// needAssisted starts the watch of AgentClusterInstalls, which most hubs never need.
	needAssisted    func()
	assistedWatched atomic.Bool
}

func (w *watches) start(ctx context.Context) error {
	w.needAssisted = sync.OnceFunc(func() { go w.watchAssisted(ctx) })
	err := errors.Join(
		w.informers.IndexField(ctx, &hive.Deployment{}, inputIndex, func(object client.Object) []string {
			return []string{indexKey(object.(*hive.Deployment).Cluster().Input)}
		}),
		w.watch(ctx, &hive.Deployment{}, w.onClusterDeployment()),
		w.watch(ctx, cluster.Metadata(cluster.Secret), w.onInput(cluster.Secret)),
	)
	if err == nil && w.options.Mirror {
		err = w.watch(ctx, cluster.Metadata(ocm.Kind), w.onManagedCluster())
	}
	return err
}

// watch asks for the informer now, and not when the agent is elected, which keeps a standby's cache warm.
func (w *watches) watch(ctx context.Context, object client.Object, events handler.EventHandler) error {
	informer, err := w.informers.GetInformer(ctx, object, dontWaitForSync)
	if err != nil {
		return err
	}
	return w.controller.Watch(&source.Informer{Informer: informer, Handler: events})
}

// watchAssisted keeps trying until the hub has the CRD, which may be never. Until then the
// clusters that need it poll.
func (w *watches) watchAssisted(ctx context.Context) {
	err := wait.PollUntilContextCancel(ctx, time.Minute, true, func(context.Context) (bool, error) {
		return w.watch(ctx, cluster.Metadata(cluster.AgentClusterInstall), w.onInput(cluster.AgentClusterInstall)) == nil, nil
	})
	w.assistedWatched.Store(err == nil)
}

// cachedVersion never waits for a watch that cannot start.
func (w *watches) cachedVersion(ctx context.Context, kind schema.GroupVersionKind, key types.NamespacedName) (version string, watched bool) {
	if kind == cluster.AgentClusterInstall && !w.assistedWatched.Load() {
		w.needAssisted()
		return "", false
	}
	object := cluster.Metadata(kind)
	informer, err := w.informers.GetInformer(ctx, object, dontWaitForSync)
	if err != nil || !informer.HasSynced() {
		return "", false
	}
	if w.cache.Get(ctx, key, object) != nil {
		return "", true
	}
	return object.ResourceVersion, true
}

func indexKey(input cluster.Input) string { return input.Kind.Kind + "/" + input.Name }

// onClusterDeployment filters nothing out: a reconcile is cheap, and a write waits for the next version.
func (w *watches) onClusterDeployment() handler.EventHandler {
	token := func(object client.Object) string {
		return object.(*hive.Deployment).Cluster().Annotations[wellknown.AnnotationResync]
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) {
			key, lane := client.ObjectKeyFromObject(e.Object), pace.Normal
			if e.IsInInitialList && w.options.Owns(key) {
				lane = pace.Bulk
				w.records.foundAtStartUp(e.Object.GetUID())
			}
			w.enqueue(key, lane)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			lane := pace.Normal
			if token(e.ObjectOld) != token(e.ObjectNew) {
				lane = pace.Urgent
			}
			w.enqueue(client.ObjectKeyFromObject(e.ObjectNew), lane)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) {
			w.enqueue(client.ObjectKeyFromObject(e.Object), pace.Normal)
		},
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

func (w *watches) onInput(kind schema.GroupVersionKind) handler.EventHandler {
	return onAnyEvent(func(ctx context.Context, object client.Object, lane pace.Lane) {
		var readers hive.DeploymentList
		input := cluster.Input{Kind: kind, Name: object.GetName()}
		// Listing from an indexed cache fails only at shutdown.
		_ = w.cache.List(ctx, &readers, client.InNamespace(object.GetNamespace()), client.MatchingFields{inputIndex: indexKey(input)})
		for i := range readers.Items {
			w.enqueue(client.ObjectKeyFromObject(&readers.Items[i]), lane)
		}
	})
}

func (w *watches) onManagedCluster() handler.EventHandler {
	return onAnyEvent(func(_ context.Context, object client.Object, lane pace.Lane) {
		w.enqueue(types.NamespacedName{Namespace: object.GetName(), Name: object.GetName()}, lane)
	})
}
