package controller

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// inputIndex finds the clusters that read an object, by "Kind/name".
const inputIndex = "input"

var dontWaitForSync = cache.BlockUntilSynced(false)

// watches turn the hub's events into reconciles.
type watches struct {
	*Agent
	informers cache.Informers

	// needAssisted starts the watch of AgentClusterInstalls, which most hubs never need.
	needAssisted    func()
	assistedWatched atomic.Bool
	// required are the informers without which the agent cannot work.
	required []cache.Informer
}

func (w *watches) start(ctx context.Context) error {
	w.needAssisted = sync.OnceFunc(func() { go w.watchAssisted(ctx) })
	require := func(informer cache.Informer, err error) error {
		w.required = append(w.required, informer)
		return err
	}
	err := require(w.watch(ctx, cluster.Metadata(cluster.Secret), w.onInput(cluster.Secret)))
	if w.options.watchesManagedClusters() {
		err = errors.Join(err, require(w.watch(ctx, &ocm.ManagedCluster{}, w.onCluster())))
	}
	if !w.options.NoHive {
		return errors.Join(err, require(w.watchHive(ctx)))
	}
	go untilServed(ctx, func() (cache.Informer, error) { return w.watchHive(ctx) })
	return err
}

// ready gives no spoke a say: a standby, or an agent whose whole fleet is down, is ready.
func (w *watches) ready(*http.Request) error {
	for _, informer := range w.required {
		if !informer.HasSynced() {
			return errors.New("the hub's objects have not been listed yet")
		}
	}
	return nil
}

// watch asks for the informer now, and not when the agent is elected, which keeps a standby's cache warm.
func (w *watches) watch(ctx context.Context, object client.Object, events handler.EventHandler) (cache.Informer, error) {
	informer, err := w.informers.GetInformer(ctx, object, dontWaitForSync)
	if err != nil {
		return nil, err
	}
	return informer, w.controller.Watch(&source.Informer{Informer: informer, Handler: events})
}

func (w *watches) watchHive(ctx context.Context) (cache.Informer, error) {
	err := w.informers.IndexField(ctx, &hive.Deployment{}, inputIndex, func(object client.Object) []string {
		switch c := object.(*hive.Deployment).Cluster(); {
		case c == nil:
			return nil
		case c.Hosted != pairing.Hosted{}:
			return []string{indexKey(c.Input), hostedKey}
		default:
			return []string{indexKey(c.Input)}
		}
	})
	if err != nil {
		return nil, err
	}
	w.hasHive.Store(true)
	return w.watch(ctx, &hive.Deployment{}, w.onCluster())
}

// watchAssisted leaves the clusters that need that kind to poll until it succeeds.
func (w *watches) watchAssisted(ctx context.Context) {
	w.assistedWatched.Store(untilServed(ctx, func() (cache.Informer, error) {
		return w.watch(ctx, cluster.Metadata(cluster.AgentClusterInstall), w.onInput(cluster.AgentClusterInstall))
	}))
}

// untilServed keeps trying to start a watch until the hub has its CRD, which may be never.
func untilServed(ctx context.Context, start func() (cache.Informer, error)) bool {
	return wait.PollUntilContextCancel(ctx, 15*time.Second, true, func(context.Context) (bool, error) {
		_, err := start()
		return err == nil, nil
	}) == nil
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
	if w.clients.Cache.Get(ctx, key, object) != nil {
		return "", true
	}
	return object.ResourceVersion, true
}

func indexKey(input cluster.Input) string { return input.Kind.Kind + "/" + input.Name }

// nameOf is the name of the cluster that a ClusterDeployment or a ManagedCluster stands for.
func nameOf(object client.Object) types.NamespacedName {
	if object.GetNamespace() == "" {
		return pairing.ClusterDeploymentOf(object.GetName())
	}
	return client.ObjectKeyFromObject(object)
}

// clusterOf returns nil for a ClusterDeployment or a ManagedCluster that is not this agent's to follow.
func clusterOf(object client.Object) *cluster.Cluster {
	return object.(interface{ Cluster() *cluster.Cluster }).Cluster()
}

func resyncToken(object client.Object) string {
	if c := clusterOf(object); c != nil {
		return c.Annotations[wellknown.AnnotationResync]
	}
	return ""
}

// onCluster filters nothing out: a reconcile is cheap, and a write waits for the next version.
func (w *watches) onCluster() handler.EventHandler {
	// A cluster that comes or goes decides whether the others of its namespace share their Secret.
	cameOrWent := func(ctx context.Context, object client.Object) {
		name := nameOf(object)
		w.Enqueue(name, pace.Normal)
		w.onHosted(ctx, object)
		if w.options.Secret.Fixed() && w.options.Scope.Watches(name.Namespace) {
			for _, neighbour := range w.neighbours(ctx, name.Namespace, 0) {
				w.Enqueue(neighbour, pace.Normal)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ queue) {
			if e.IsInInitialList {
				w.Enqueue(nameOf(e.Object), pace.Bulk)
			} else {
				cameOrWent(ctx, e.Object)
			}
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ queue) {
			w.onHosted(ctx, e.ObjectOld)
			w.onHosted(ctx, e.ObjectNew)
			lane := pace.Normal
			if resyncToken(e.ObjectOld) != resyncToken(e.ObjectNew) {
				lane = pace.Urgent
			}
			w.Enqueue(nameOf(e.ObjectNew), lane)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ queue) { cameOrWent(ctx, e.Object) },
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
		if namespace := object.GetNamespace(); w.options.Scope.ManagedClusters && object.GetName() == w.options.Secret.For(namespace) {
			w.Enqueue(pairing.ClusterDeploymentOf(namespace), lane)
		}
		if !w.hasHive.Load() {
			return
		}
		var readers hive.DeploymentList
		input := cluster.Input{Kind: kind, Name: object.GetName()}
		// Listing from an indexed cache fails only at shutdown.
		_ = w.clients.Cache.List(ctx, &readers, client.InNamespace(object.GetNamespace()), client.MatchingFields{inputIndex: indexKey(input)})
		for i := range readers.Items {
			w.Enqueue(client.ObjectKeyFromObject(&readers.Items[i]), lane)
		}
	})
}
