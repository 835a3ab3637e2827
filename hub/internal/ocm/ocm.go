// Package ocm turns a ManagedCluster, the object by which Open Cluster Management knows a cluster,
// into the agent's plain values.
package ocm

import (
	"cmp"
	"encoding/base64"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// The names under which a hub serves ManagedClusters.
var (
	Kind     = schema.GroupVersionKind{Group: clusterv1.GroupName, Version: "v1", Kind: "ManagedCluster"}
	Resource = Kind.GroupVersion().WithResource("managedclusters")
)

// AddToScheme has clients decode ManagedClusters as ManagedCluster.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(Kind.GroupVersion(), &ManagedCluster{}, &ManagedClusterList{})
	metav1.AddToGroupVersion(scheme, Kind.GroupVersion())
}

// ManagedCluster has only those fields that the agent reads, in types that any value fits.
// A spoke writes much of this object, and one that did not decode would fail the whole list.
type ManagedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              *spec `json:"spec"`

	// These replace the other fields in an object that Trim has returned.
	object  *cluster.Object
	cluster *cluster.Cluster
	address *cluster.Address
	hosted  pairing.Hosted
}

type spec struct {
	ClientConfigs []clientConfig `json:"managedClusterClientConfigs"`
}

type clientConfig struct {
	URL      string `json:"url"`
	CABundle string `json:"caBundle"`
}

// Trim returns what a cache should hold in the object's place.
func (m *ManagedCluster) Trim(scope lease.Scope, secret cluster.SecretName) *ManagedCluster {
	// An informer may hand over an object that it has had trimmed before.
	if m.object != nil {
		return m
	}
	trimmed := &ManagedCluster{ObjectMeta: cluster.Identity(&m.ObjectMeta)}
	c := m.describe(secret)
	trimmed.object, trimmed.address = &c.Object, c.Address
	_, wasFollowed := m.Annotations[wellknown.AnnotationReport]
	switch {
	case scope.CoversManagedCluster(m.Name, m.Labels):
		trimmed.cluster = c
	case wasFollowed && scope.ManagedClusters && scope.Selector.Matches(labels.Set(m.Labels)) && !pairing.MayBeOpenShift(m.Labels):
		// The vendor label can come after the first read. What was published then must not stay current.
		c.Undialled = observe.Condition{State: report.Stale, Reason: cluster.NotOpenShift,
			Message: "The vendor label names another product than OpenShift, so the cluster is no longer read."}
		trimmed.cluster = c
	}
	// Another shard may be the one to follow it.
	if scope.ManagedClusters && (trimmed.cluster != nil || wasFollowed) {
		trimmed.hosted = pairing.HostedOfManagedCluster(&m.ObjectMeta)
	}
	return trimmed
}

func (m *ManagedCluster) describe(secret cluster.SecretName) *cluster.Cluster {
	address := &cluster.Address{Field: "the ManagedCluster's spec.managedClusterClientConfigs"}
	if configs := cmp.Or(m.Spec, &spec{}).ClientConfigs; len(configs) > 0 && secret != "" {
		address.URL = configs[0].URL
		// The CRD checks the encoding. A bundle that is lost all the same only means less is trusted.
		bundle, _ := base64.StdEncoding.DecodeString(configs[0].CABundle)
		address.Authorities = string(bundle)
	}
	return &cluster.Cluster{
		Object:    cluster.ObjectOf(Kind, &m.ObjectMeta),
		Name:      pairing.ClusterDeploymentOf(m.Name),
		Undialled: cluster.Halted(Kind, &m.ObjectMeta),
		Input:     cluster.Input{Kind: cluster.Secret, Name: secret.For(m.Name)},
		Address:   address,
	}
}

// Object returns the metadata of a trimmed object.
func (m *ManagedCluster) Object() *cluster.Object { return m.object }

// Address returns where a trimmed object says that its cluster is.
func (m *ManagedCluster) Address() *cluster.Address { return m.address }

// Hosted is zero unless a trimmed object is of a hosted cluster that is followed.
func (m *ManagedCluster) Hosted() pairing.Hosted { return m.hosted }

// Cluster returns the cluster of a trimmed object, for when it has no ClusterDeployment. It is nil
// if this agent is not to follow it even then.
func (m *ManagedCluster) Cluster() *cluster.Cluster { return m.cluster }

// DeepCopyObject implements runtime.Object. The copy shares what nothing ever changes.
func (m *ManagedCluster) DeepCopyObject() runtime.Object {
	copied := *m
	m.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// ManagedClusterList is a list of ManagedClusters.
type ManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []ManagedCluster `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *ManagedClusterList) DeepCopyObject() runtime.Object {
	return &ManagedClusterList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
}
