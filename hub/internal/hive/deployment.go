// Package hive turns a ClusterDeployment into a cluster.Cluster. No other part of the hub agent
// knows Hive's types.
package hive

import (
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/lease"
)

// The names under which a hub serves ClusterDeployments.
var (
	Kind     = hivev1.SchemeGroupVersion.WithKind("ClusterDeployment")
	Resource = hivev1.SchemeGroupVersion.WithResource("clusterdeployments")
)

// AddToScheme has clients decode ClusterDeployments as Deployment.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypeWithName(Kind, &Deployment{})
	scheme.AddKnownTypeWithName(Kind.GroupVersion().WithKind(Kind.Kind+"List"), &DeploymentList{})
	metav1.AddToGroupVersion(scheme, Kind.GroupVersion())
}

// Deployment has only those fields of a ClusterDeployment that the agent reads.
//
// Hive's own type would not do. The CRD accepts values that Go cannot parse, such as a
// hibernateAfter of 9999999h, and one such object fails the decoding of the whole list.
type Deployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              *spec   `json:"spec"`
	Status            *status `json:"status"`

	// cluster replaces the other fields in an object that Trim has returned.
	cluster *cluster.Cluster
	trimmed bool
}

type spec struct {
	Installed       bool `json:"installed"`
	ClusterMetadata struct {
		ClusterID                string                      `json:"clusterID"`
		AdminKubeconfigSecretRef corev1.LocalObjectReference `json:"adminKubeconfigSecretRef"`
	} `json:"clusterMetadata"`
	ControlPlaneConfig struct {
		APIURLOverride      string `json:"apiURLOverride"`
		APIServerIPOverride string `json:"apiServerIPOverride"`
	} `json:"controlPlaneConfig"`
	Provisioning struct {
		InstallConfigSecretRef corev1.LocalObjectReference `json:"installConfigSecretRef"`
	} `json:"provisioning"`
	ClusterInstallRef hivev1.ClusterInstallLocalReference `json:"clusterInstallRef"`
}

type status struct {
	APIURL     string                   `json:"apiURL"`
	PowerState hivev1.ClusterPowerState `json:"powerState"`
	Conditions []condition              `json:"conditions"`
}

type condition struct {
	Type   hivev1.ClusterDeploymentConditionType `json:"type"`
	Status corev1.ConditionStatus                `json:"status"`
}

// Trim returns what a cache should hold in the object's place. Of a cluster that another agent
// owns, that is only its name.
func (d *Deployment) Trim(scope lease.Scope, secret cluster.SecretName) *Deployment {
	// An informer may hand over an object that it has had trimmed before.
	if d.trimmed {
		return d
	}
	trimmed := &Deployment{ObjectMeta: cluster.Identity(&d.ObjectMeta), trimmed: true}
	if scope.Covers(types.NamespacedName{Namespace: d.Namespace, Name: d.Name}, d.Labels) {
		trimmed.cluster = d.describe(secret)
	}
	return trimmed
}

// Cluster returns the cluster of a trimmed object, or nil if it is another agent's.
func (d *Deployment) Cluster() *cluster.Cluster { return d.cluster }

// DeepCopyObject implements runtime.Object. The copy shares what nothing ever changes.
func (d *Deployment) DeepCopyObject() runtime.Object {
	copied := *d
	d.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// DeploymentList is a list of ClusterDeployments.
type DeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Deployment `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *DeploymentList) DeepCopyObject() runtime.Object {
	return &DeploymentList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: slices.Clone(l.Items)}
}
