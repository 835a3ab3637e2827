package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// recheckCache is how often a cluster is read from the API server while the cache is wrong about it.
const recheckCache = 5 * time.Second

// found is what this agent has to look after under one name.
type found struct {
	// cluster is nil if there is none to follow.
	cluster *cluster.Cluster
	// mirror is the ManagedCluster that gets copies of the labels, or nil. With no cluster, it has
	// lost its ClusterDeployment.
	mirror *cluster.Object
	// followedAs, unless it is empty, names the ManagedCluster that stands for a hosted cluster. Then
	// mirror is that cluster's ClusterDeployment.
	followedAs string
}

// own is the cluster's own object, or nil.
func (f found) own() *cluster.Object {
	if f.cluster == nil {
		return nil
	}
	return &f.cluster.Object
}

// versions identifies the copies of the objects that were found.
type versions struct{ cluster, mirror string }

func (f found) versions() (v versions) {
	if f.cluster != nil {
		v.cluster = f.cluster.ResourceVersion
	}
	if f.mirror != nil {
		v.mirror = f.mirror.ResourceVersion
	}
	return v
}

// wrongCopies are what the cache has held since some time, while the hub held others.
type wrongCopies struct {
	versions
	since time.Time
}

// find reads from the cache, unless the agent's writes have shown that to be behind. It then reads from the hub until
// the two agree, or the agent would go back in time and take its own last report for a rival's. recheck is zero once they do.
func (a *Agent) find(ctx context.Context, name types.NamespacedName) (f found, recheck time.Time, err error) {
	cached, err := a.read(ctx, name, a.clients.Cache)
	e := a.entries.get(name)
	if err != nil || e == nil {
		return cached, time.Time{}, err
	}
	behind := e.cacheIsBehind(cached)
	if !behind && e.wrongInCache == nil && !e.own.LosesRaces() && !e.mirror.LosesRaces() {
		return cached, time.Time{}, nil
	}

	request, cancel := context.WithTimeout(ctx, pace.HubTimeout)
	defer cancel()
	live, err := a.read(request, name, byName{a.clients.Hub})
	if err != nil && behind {
		// Copies that are known to be out of date are no ground for a decision, so the watchdog must answer for them.
		a.doubts.note(name, cached.own(), true, cached.mirror, true)
		return found{}, time.Time{}, err
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot check the cache against the hub")
		return cached, time.Now().Add(recheckCache), nil
	}
	if live.versions() == cached.versions() {
		e.wrongInCache = nil
		return live, time.Time{}, nil
	}
	if e.wrongInCache == nil || e.wrongInCache.versions != cached.versions() {
		e.wrongInCache = &wrongCopies{cached.versions(), time.Now()}
	}
	if behind && a.options.Relist.Relist() {
		log.FromContext(ctx).Info("The cache does not match the hub, as after a restore from a backup; listing afresh")
	}
	return live, time.Now().Add(recheckCache), nil
}

// cacheIsBehind reports whether these copies are known to have been replaced some time ago.
func (e *entry) cacheIsBehind(cached found) bool {
	wrong := e.wrongInCache
	return wrong != nil && wrong.versions == cached.versions() && time.Since(wrong.since) >= recheckCache ||
		cached.cluster != nil && e.own.CacheIsBehind(&cached.cluster.Object) ||
		cached.mirror != nil && e.mirror.CacheIsBehind(cached.mirror)
}

// listNames names every cluster in the agent's namespace and shard that has an object in the cache.
func (a *Agent) listNames(ctx context.Context) (names []types.NamespacedName, err error) {
	var deployments hive.DeploymentList
	var managed ocm.ManagedClusterList
	if a.hasHive.Load() {
		err = a.clients.Cache.List(ctx, &deployments)
	}
	if a.options.watchesManagedClusters() && err == nil {
		err = a.clients.Cache.List(ctx, &managed)
	}
	for i := range deployments.Items {
		names = append(names, nameOf(&deployments.Items[i]))
	}
	for i := range managed.Items {
		names = append(names, nameOf(&managed.Items[i]))
	}
	return slices.DeleteFunc(names, func(name types.NamespacedName) bool { return !a.options.Scope.Owns(name) }), err
}

// getter is the part of a client.Reader that read needs.
type getter interface {
	Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error
}

// read gives a cluster to its ClusterDeployment if it has one, whichever agent's that is.
func (a *Agent) read(ctx context.Context, name types.NamespacedName, from getter) (found, error) {
	deployment, hasDeployment := &hive.Deployment{}, false
	if a.hasHive.Load() {
		err := from.Get(ctx, name, deployment)
		if client.IgnoreNotFound(err) != nil {
			return found{}, err
		}
		hasDeployment = err == nil
	}
	managed, err := a.readManaged(ctx, name, from)
	if err != nil {
		return found{}, err
	}

	var f found
	switch {
	case hasDeployment:
		if f.cluster = deployment.Trim(a.options.Scope, a.options.Secret).Cluster(); f.cluster == nil {
			return found{}, nil
		}
		if as := a.followedAs(ctx, f.cluster); as != "" {
			return found{mirror: &f.cluster.Object, followedAs: as}, nil
		}
		if managed != nil {
			f.cluster = f.cluster.With(managed.Address())
		}
	case managed != nil && managed.Cluster() != nil:
		return found{cluster: managed.Cluster()}, nil
	}
	// Labels that a ManagedCluster has are kept true even without --mirror-managed-clusters, as when
	// it has gained a ClusterDeployment. Otherwise its gates would stay as they were.
	if managed != nil && (managed.Object().Labels[wellknown.LabelState] != "" || a.options.Mirror && hasDeployment && !managed.Object().Deleting) {
		f.mirror = managed.Object()
	}
	return f, nil
}

// readManaged returns nil if the cluster has no ManagedCluster, or the agent watches none.
func (a *Agent) readManaged(ctx context.Context, name types.NamespacedName, from getter) (*ocm.ManagedCluster, error) {
	managedName, paired := pairing.ManagedClusterOf(name)
	if !paired || !a.options.watchesManagedClusters() {
		return nil, nil
	}
	managed := &ocm.ManagedCluster{}
	if err := from.Get(ctx, client.ObjectKey{Name: managedName}, managed); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return managed.Trim(a.options.Scope, a.options.Secret), nil
}

// neighbours names the clusters of a namespace, whichever agent's they are. It stops at limit
// ClusterDeployments, unless that is zero.
func (a *Agent) neighbours(ctx context.Context, namespace string, limit int64) (names []types.NamespacedName) {
	var deployments hive.DeploymentList
	if a.hasHive.Load() {
		// Listing from the cache fails only at shutdown.
		_ = a.clients.Cache.List(ctx, &deployments, client.InNamespace(namespace), client.Limit(limit))
	}
	for i := range deployments.Items {
		names = append(names, client.ObjectKeyFromObject(&deployments.Items[i]))
	}
	if own := pairing.ClusterDeploymentOf(namespace); a.options.Scope.ManagedClusters && !slices.Contains(names, own) {
		if managed, _ := a.readManaged(ctx, own, a.clients.Cache); managed != nil {
			names = append(names, own)
		}
	}
	return names
}

// byName gets an object by listing its name, which needs no right beyond those that the cache needs.
type byName struct{ hub client.Reader }

func (b byName) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	options := []client.ListOption{client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name}}
	switch into := into.(type) {
	case *hive.Deployment:
		var list hive.DeploymentList
		err := b.hub.List(ctx, &list, options...)
		return takeOnly(list.Items, into, key, err)
	case *ocm.ManagedCluster:
		var list ocm.ManagedClusterList
		err := b.hub.List(ctx, &list, options...)
		return takeOnly(list.Items, into, key, err)
	}
	return fmt.Errorf("cannot list %T", into)
}

func takeOnly[T any](items []T, into *T, key client.ObjectKey, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", key, err)
	case len(items) == 0:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	*into = items[0]
	return nil
}
