package controller

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/pairing"
)

// hostedKey is the key in inputIndex of every ClusterDeployment that may be of a hosted cluster.
const hostedKey = "hosted"

// followedAs names the ManagedCluster that stands for a ClusterDeployment's hosted cluster, or is "".
func (a *Agent) followedAs(ctx context.Context, c *cluster.Cluster) string {
	if c.Hosted == (pairing.Hosted{}) || !a.options.Scope.ManagedClusters {
		return ""
	}
	var managed ocm.ManagedClusterList
	_ = a.clients.Cache.List(ctx, &managed) // Listing from the cache fails only at shutdown.
	var names []string
	for i := range managed.Items {
		if other := managed.Items[i].Trim(a.options.Scope, a.options.Secret).Hosted(); c.Hosted.Same(other) {
			names = append(names, other.Name)
		}
	}
	// Hosted clusters of different namespaces can share a name. Then each is read, so that its id can tell.
	if len(names) == 0 || c.Hosted.ClusterID == "" && slices.ContainsFunc(a.hostedDeployments(ctx), func(other *cluster.Cluster) bool {
		return other.Name != c.Name && other.Hosted.Name == c.Hosted.Name
	}) {
		return ""
	}
	return slices.Min(names)
}

func (a *Agent) hostedDeployments(ctx context.Context) (clusters []*cluster.Cluster) {
	var deployments hive.DeploymentList
	if a.hasHive.Load() {
		_ = a.clients.Cache.List(ctx, &deployments, client.MatchingFields{inputIndex: hostedKey}) // As above.
	}
	for i := range deployments.Items {
		if c := deployments.Items[i].Trim(a.options.Scope, a.options.Secret).Cluster(); c != nil {
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// onHosted wakes the ClusterDeployments for which a ManagedCluster stands, or has stood.
func (w *watches) onHosted(ctx context.Context, object client.Object) {
	managed, isManaged := object.(*ocm.ManagedCluster)
	if !isManaged || managed.Hosted() == (pairing.Hosted{}) {
		return
	}
	for _, c := range w.hostedDeployments(ctx) {
		if c.Hosted.Same(managed.Hosted()) {
			w.Enqueue(c.Name, pace.Normal)
		}
	}
}
