package watchdog

import (
	"context"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	pageSize = 500
	// requestTimeout leaves room for an admission webhook that takes its full 30 s.
	requestTimeout = 45 * time.Second
)

// kind is a kind of object that carries the state label.
type kind string

const (
	clusterDeployment kind = "ClusterDeployment"
	managedCluster    kind = "ManagedCluster"
)

var resources = map[kind]schema.GroupVersionResource{
	clusterDeployment: hivev1.SchemeGroupVersion.WithResource("clusterdeployments"),
	managedCluster:    {Group: clusterv1.GroupName, Version: "v1", Resource: "managedclusters"},
}

// ref names an object of either kind.
type ref struct {
	kind kind
	types.NamespacedName
}

func refOf(k kind, object *metav1.ObjectMeta) ref {
	return ref{k, types.NamespacedName{Namespace: object.Namespace, Name: object.Name}}
}

// cluster is the name under which agents cover the object: that of its ClusterDeployment.
func (r ref) cluster() types.NamespacedName {
	if r.kind == managedCluster {
		return pairing.ClusterDeploymentOf(r.Name)
	}
	return r.NamespacedName
}

// hub is what the watchdog asks of the hub's API server. Every read is live.
type hub interface {
	leases(ctx context.Context) ([]lease.Lease, error)
	list(ctx context.Context, k kind, visit func(*metav1.ObjectMeta)) error
	get(ctx context.Context, object ref) (*metav1.ObjectMeta, error)
	patch(ctx context.Context, object ref, mergePatch []byte) error
}

// LeaseLister is the part of a client for the agents' Leases that the watchdog uses.
type LeaseLister interface {
	List(context.Context, metav1.ListOptions) (*coordinationv1.LeaseList, error)
}

type hubClient struct {
	leaseClient LeaseLister
	metadata    metadata.Interface
}

func newHubClient(config *rest.Config, leaseNamespace string) (hubClient, error) {
	config = rest.AddUserAgent(rest.CopyConfig(config), "watchdog")
	config.Timeout = requestTimeout
	coordination, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return hubClient{}, err
	}
	objects, err := metadata.NewForConfig(config)
	return hubClient{coordination.Leases(leaseNamespace), objects}, err
}

func (h hubClient) leases(ctx context.Context) ([]lease.Lease, error) {
	list, err := h.leaseClient.List(ctx, metav1.ListOptions{LabelSelector: wellknown.LeaseSelector})
	if err != nil {
		return nil, err
	}
	leases := make([]lease.Lease, len(list.Items))
	for i := range list.Items {
		leases[i] = lease.Parse(&list.Items[i])
	}
	return leases, nil
}

// list holds one page at a time, since the reports of a whole fleet are large.
func (h hubClient) list(ctx context.Context, k kind, visit func(*metav1.ObjectMeta)) error {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := h.metadata.Resource(resources[k]).List(ctx, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i].ObjectMeta)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

func (h hubClient) get(ctx context.Context, object ref) (*metav1.ObjectMeta, error) {
	found, err := h.metadata.Resource(resources[object.kind]).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &found.ObjectMeta, nil
}

func (h hubClient) patch(ctx context.Context, object ref, mergePatch []byte) error {
	_, err := h.metadata.Resource(resources[object.kind]).Namespace(object.Namespace).
		Patch(ctx, object.Name, types.MergePatchType, mergePatch, metav1.PatchOptions{FieldManager: "spokewatch-watchdog"})
	return err
}
