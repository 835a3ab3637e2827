// Package ocm finds a cluster's ManagedCluster, the object by which Open Cluster Management knows it.
package ocm

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
)

// The names under which a hub serves ManagedClusters.
var (
	Kind     = schema.GroupVersionKind{Group: clusterv1.GroupName, Version: "v1", Kind: "ManagedCluster"}
	Resource = Kind.GroupVersion().WithResource("managedclusters")
)

// Mirror returns the ManagedCluster that gets copies of a cluster's labels, or nil if there is none.
func Mirror(ctx context.Context, hub client.Reader, key types.NamespacedName) (*cluster.Object, error) {
	// A ManagedCluster has no namespace. Only this pairing proves that the two are one cluster.
	if key.Namespace != key.Name {
		return nil, nil
	}
	managed := cluster.Metadata(Kind)
	if err := hub.Get(ctx, client.ObjectKey{Name: key.Name}, managed); err != nil || managed.DeletionTimestamp != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return new(cluster.ObjectOf(Kind, &managed.ObjectMeta)), nil
}
