package simulator

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	apiserverv1 "github.com/openshift/api/apiserver/v1"
	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	routev1 "github.com/openshift/api/route/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

// Resource is the path of a collection.
type Resource string

// The resources that a Spoke serves.
const (
	All              Resource = ""
	ClusterVersions  Resource = "/apis/config.openshift.io/v1/clusterversions"
	ClusterOperators Resource = "/apis/config.openshift.io/v1/clusteroperators"
	Infrastructures  Resource = "/apis/config.openshift.io/v1/infrastructures"
	Etcds            Resource = "/apis/operator.openshift.io/v1/etcds"
	Nodes            Resource = "/api/v1/nodes"
	Pods             Resource = "/api/v1/pods"
	Namespaces       Resource = "/api/v1/namespaces"
	ConfigMaps       Resource = "/api/v1/configmaps"
	Pools            Resource = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools"
	Budgets          Resource = "/apis/policy/v1/poddisruptionbudgets"
	APIs             Resource = "/apis/apiserver.openshift.io/v1/apirequestcounts"
	APIServers       Resource = "/apis/operator.openshift.io/v1/kubeapiservers"
	Leases           Resource = "/apis/coordination.k8s.io/v1/leases"
	Webhooks         Resource = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	Routes           Resource = "/apis/route.openshift.io/v1/routes"
	// ServerVersion is no collection. It always gives the Kubernetes of OpenShift 4.18.
	ServerVersion Resource = "/version"
)

// Kinds gives the kind of each resource.
var Kinds = map[Resource]schema.GroupVersionKind{
	ClusterVersions:  configv1.GroupVersion.WithKind("ClusterVersion"),
	ClusterOperators: configv1.GroupVersion.WithKind("ClusterOperator"),
	Infrastructures:  configv1.GroupVersion.WithKind("Infrastructure"),
	Etcds:            operatorv1.GroupVersion.WithKind("Etcd"),
	Nodes:            corev1.SchemeGroupVersion.WithKind("Node"),
	Pods:             corev1.SchemeGroupVersion.WithKind("Pod"),
	Namespaces:       corev1.SchemeGroupVersion.WithKind("Namespace"),
	ConfigMaps:       corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	Pools:            machineconfigv1.GroupVersion.WithKind("MachineConfigPool"),
	Budgets:          policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	APIs:             apiserverv1.GroupVersion.WithKind("APIRequestCount"),
	APIServers:       operatorv1.GroupVersion.WithKind("KubeAPIServer"),
	Leases:           coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	Webhooks:         admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
	Routes:           routev1.GroupVersion.WithKind("Route"),
}

func resourceOf(object client.Object) Resource {
	switch object.(type) {
	case *configv1.ClusterVersion:
		return ClusterVersions
	case *configv1.ClusterOperator:
		return ClusterOperators
	case *configv1.Infrastructure:
		return Infrastructures
	case *operatorv1.Etcd:
		return Etcds
	case *corev1.Node:
		return Nodes
	case *corev1.Pod:
		return Pods
	case *corev1.ConfigMap:
		return ConfigMaps
	case *machineconfigv1.MachineConfigPool:
		return Pools
	case *policyv1.PodDisruptionBudget:
		return Budgets
	case *apiserverv1.APIRequestCount:
		return APIs
	case *operatorv1.KubeAPIServer:
		return APIServers
	case *coordinationv1.Lease:
		return Leases
	case *admissionv1.ValidatingWebhookConfiguration:
		return Webhooks
	case *routev1.Route:
		return Routes
	default:
		return Namespaces
	}
}

// A watch from further back than this many events is told that its version is gone.
const historyLength = 256

const versionPlaceholder = "@resourceVersion@"

// Content is a spoke's objects, encoded once so that any number of spokes can share them.
type Content struct{ objects map[Resource][]*encoded }

type encoded struct {
	// key is the name, after the namespace if there is one. A list is in its order.
	key, namespace, name       string
	whole, partial, row, cells []byte
	// These are what pods are selected by.
	labels labels.Set
	node   string
}

// Encode takes a copy of the objects.
func Encode(objects *fixture.Spoke) *Content {
	content := &Content{objects: map[Resource][]*encoded{}}
	for _, original := range objects.Objects() {
		object := original.DeepCopyObject().(client.Object)
		resource := resourceOf(object)
		object.SetResourceVersion(versionPlaceholder)
		object.GetObjectKind().SetGroupVersionKind(Kinds[resource])
		partial := meta.AsPartialObjectMetadata(object)
		partial.TypeMeta = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}
		metadata := must(json.Marshal(partial))
		content.objects[resource] = append(content.objects[resource], &encoded{
			key: path.Join(object.GetNamespace(), object.GetName()), namespace: object.GetNamespace(), name: object.GetName(),
			whole: must(json.Marshal(object)), partial: metadata, row: encodeRow(resource, object, metadata), cells: encodeRow(resource, object, []byte("null")),
		})
		if pod, isPod := object.(*corev1.Pod); isPod {
			added := content.objects[Pods][len(content.objects[Pods])-1]
			added.labels, added.node = pod.Labels, pod.Spec.NodeName
		}
	}
	for _, objects := range content.objects {
		slices.SortFunc(objects, func(a, b *encoded) int { return strings.Compare(a.key, b.key) })
	}
	return content
}

// stored is one version of one object.
type stored struct {
	*encoded
	version int
}

func (o stored) appendTo(out []byte, as form) []byte {
	if as == asCells {
		return append(out, o.cells...)
	}
	document := [...][]byte{asWhole: o.whole, asMetadata: o.partial, asRow: o.row}[as]
	before, after, _ := bytes.Cut(document, []byte(versionPlaceholder))
	return append(strconv.AppendInt(append(out, before...), int64(o.version), 10), after...)
}

type event struct {
	kind watch.EventType
	stored
}

type collection struct {
	// objects is replaced and never changed, so a reader needs no lock.
	objects []stored
	history []event
	// forgotten is the version of the newest event that has left the history.
	forgotten int
	// changed is closed at the next event, and interrupted when the watches must end.
	changed, interrupted chan struct{}
	// mutedUpTo is the number of the last watch that delivers nothing.
	mutedUpTo int
}

type store struct {
	mu      sync.Mutex
	version int
	// watches counts those opened, which gives each its number.
	watches     int
	collections map[Resource]*collection
}

func (s *store) set(content *Content) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.collections == nil
	if first {
		s.collections, s.version = map[Resource]*collection{}, 1
		for resource := range Kinds {
			s.collections[resource] = &collection{changed: make(chan struct{}), interrupted: make(chan struct{})}
		}
	}
	for resource, c := range s.collections {
		remaining := make(map[string]stored, len(c.objects))
		for _, old := range c.objects {
			remaining[old.key] = old
		}
		c.objects = nil
		for _, object := range content.objects[resource] {
			current, existed := remaining[object.key]
			delete(remaining, object.key)
			if !existed {
				current = s.emit(c, watch.Added, object)
			} else if !bytes.Equal(current.whole, object.whole) {
				current = s.emit(c, watch.Modified, object)
			}
			c.objects = append(c.objects, current)
		}
		for _, gone := range remaining {
			s.emit(c, watch.Deleted, gone.encoded)
		}
		if first {
			// No client can have seen an earlier version, and a fleet's first events would take 100 MB.
			c.history = nil
		}
	}
}

func (s *store) touch(resource Resource, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.collections[resource]; len(c.objects) > 0 {
		c.objects, n = slices.Clone(c.objects), n%len(c.objects)
		c.objects[n] = s.emit(c, watch.Modified, c.objects[n].encoded)
	}
}

func (s *store) emit(c *collection, kind watch.EventType, object *encoded) stored {
	s.version++
	c.history = append(c.history, event{kind, stored{object, s.version}})
	if len(c.history) > historyLength {
		c.forgotten, c.history = c.history[0].version, c.history[1:]
	}
	c.wakeWatches()
	return stored{object, s.version}
}

func (c *collection) wakeWatches() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (s *store) numberWatch() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches++
	return s.watches
}

// mute silences the watches up to a number, and lets later ones catch up.
func (s *store) mute(resource Resource, upTo int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, c := range s.collections {
		if resource == All || resource == name {
			c.mutedUpTo = upTo
			c.wakeWatches()
		}
	}
}

// view returns the collection as it is now, and the store's version.
func (s *store) view(resource Resource) (collection, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.collections[resource], s.version
}

func (s *store) interrupt(resources ...Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, c := range s.collections {
		if slices.Contains(resources, All) || slices.Contains(resources, name) {
			close(c.interrupted)
			c.interrupted = make(chan struct{})
		}
	}
}
