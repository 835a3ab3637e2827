package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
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

// Selection chooses objects. An empty field matches all.
type Selection struct{ Namespace, Name, Selector string }

// AllNamespaces reports whether the selection spans namespaces.
func (s Selection) AllNamespaces() bool { return s.Namespace == "" }

// NoMatch is the sentence for a selection that finds no ClusterDeployment.
func (s Selection) NoMatch() string {
	sentence := "no ClusterDeployment"
	if s.Name != "" {
		sentence += fmt.Sprintf(" named %q", s.Name)
	}
	if s.Selector != "" {
		sentence += fmt.Sprintf(" matching %q", s.Selector)
	}
	if s.AllNamespaces() {
		return sentence + " was found in any namespace"
	}
	return sentence + fmt.Sprintf(" was found in namespace %s; choose another with -n, or all with -A", s.Namespace)
}

func (s Selection) listOptions() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: s.Selector}
	if s.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", s.Name).String()
	}
	return options
}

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

// List returns the selected ClusterDeployments, sorted by namespace and name.
func (h *Hub) List(ctx context.Context, selection Selection) ([]Object, error) {
	objects, _, err := h.list(ctx, ClusterDeployment, selection)
	return objects, h.explain(err, "list", ClusterDeployment, selection.Namespace)
}

// ManagedClusters returns the one named, or all for "". A hub without that CRD has none.
func (h *Hub) ManagedClusters(ctx context.Context, name string) ([]Object, error) {
	objects, _, err := h.list(ctx, ManagedCluster, Selection{Name: name})
	if apierrors.IsForbidden(err) {
		// RBAC refuses before the server looks for the CRD. Anyone may ask whether it is there.
		probe := h.coordination.RESTClient().Get().AbsPath("/apis", ManagedCluster.resource.GroupVersion().String())
		if apierrors.IsNotFound(probe.Do(ctx).Error()) {
			return nil, nil
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return objects, h.explain(err, "list", ManagedCluster, "")
}

// Namespaces returns the names of the hub's namespaces.
func (h *Hub) Namespaces(ctx context.Context) ([]Object, error) {
	kind := Kind{"Namespace", schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
	objects, _, err := h.list(ctx, kind, Selection{})
	return objects, h.explain(err, "list", kind, "")
}

func (h *Hub) list(ctx context.Context, kind Kind, selection Selection) (objects []Object, resourceVersion string, err error) {
	options := selection.listOptions()
	options.Limit = pageSize
	for {
		page, err := h.metadata.Resource(kind.resource).Namespace(selection.Namespace).List(ctx, options)
		if err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			objects = append(objects, ObjectOf(&page.Items[i].ObjectMeta))
		}
		if options.Continue = page.Continue; page.Continue == "" {
			slices.SortFunc(objects, func(a, b Object) int {
				return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
			})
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
	patched, err := h.metadata.Resource(kind.resource).Namespace(object.Namespace).
		Patch(ctx, object.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "spokewatch-cli"})
	if isGone(err) {
		return Object{}, ErrGone
	}
	if err != nil {
		return Object{}, h.explain(err, "patch", kind, object.Namespace)
	}
	return ObjectOf(&patched.ObjectMeta), nil
}
