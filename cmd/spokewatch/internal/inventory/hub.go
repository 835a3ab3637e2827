package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const (
	pageSize              = 500
	defaultRequestTimeout = time.Minute
)

// Kind is a kind of object that the agent labels.
type Kind struct {
	Name     string
	resource schema.GroupVersionResource
}

// The kinds.
var (
	ClusterDeployment = Kind{"ClusterDeployment", hivev1.SchemeGroupVersion.WithResource("clusterdeployments")}
	ManagedCluster    = Kind{"ManagedCluster", schema.GroupVersionResource{Group: clusterv1.GroupName, Version: "v1", Resource: "managedclusters"}}
)

// Hub is a connection to a hub's API server.
type Hub struct {
	host         string
	metadata     metadata.Interface
	coordination coordinationclient.CoordinationV1Interface
}

// Connect makes no request yet.
func Connect(config *rest.Config) (*Hub, error) {
	config = rest.CopyConfig(config)
	// Reads are a few pages, and the commands pace their own writes.
	config.QPS = -1
	config.Timeout = cmp.Or(config.Timeout, defaultRequestTimeout)
	hub := &Hub{host: Host(config)}
	httpClient, err := rest.HTTPClientFor(config)
	if err == nil {
		hub.metadata, err = metadata.NewForConfigAndClient(config, httpClient)
	}
	if err == nil {
		hub.coordination, err = coordinationclient.NewForConfigAndClient(config, httpClient)
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	return hub, nil
}

// Host is the server's address, without any credentials that its URL holds.
func Host(config *rest.Config) string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return "the server"
	}
	return server.Host
}

// Namespaces returns the names of the hub's namespaces.
func (h *Hub) Namespaces(ctx context.Context) ([]Object, error) {
	kind := Kind{"Namespace", schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
	objects, _, err := h.list(ctx, Feed{Kind: kind}, "")
	return objects, h.explain(err, "list", kind, "")
}

func (h *Hub) client(kind Kind, namespace string) metadata.ResourceInterface {
	if kind == ManagedCluster {
		return h.metadata.Resource(kind.resource)
	}
	return h.metadata.Resource(kind.resource).Namespace(namespace)
}

func (h *Hub) list(ctx context.Context, feed Feed, selector string) (objects []Object, resourceVersion string, err error) {
	options := feed.listOptions()
	options.LabelSelector, options.Limit = selector, pageSize
	for {
		page, err := h.client(feed.Kind, feed.Namespace).List(ctx, options)
		if err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			objects = append(objects, ObjectOf(feed.Kind, &page.Items[i].ObjectMeta))
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return objects, page.ResourceVersion, nil
		}
	}
}

// Change sets labels and annotations. A nil value removes its key.
type Change struct {
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// Patch changes this very object, and returns it as changed. If the object has been deleted, or
// replaced by another of its name, it returns ErrGone.
func (h *Hub) Patch(ctx context.Context, kind Kind, object Object, change Change) (Object, error) {
	var patch struct {
		Metadata struct {
			UID types.UID `json:"uid"`
			Change
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Change = object.UID, change
	body, err := json.Marshal(patch)
	if err != nil {
		return Object{}, fmt.Errorf("encoding the patch: %w", err)
	}
	patched, err := h.client(kind, object.Namespace).
		Patch(ctx, object.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "spokewatch-cli"})
	if isGone(err) {
		return Object{}, ErrGone
	}
	if err != nil {
		return Object{}, h.explain(err, "patch", kind, object.Namespace)
	}
	return ObjectOf(kind, &patched.ObjectMeta), nil
}
