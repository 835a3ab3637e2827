// Package cluster holds the plain values that the rest of the agent works on, whichever kind of
// hub object they came from.
package cluster

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Cluster is a cluster as the hub describes it. Nothing changes one once it is made.
type Cluster struct {
	// Object is where its labels and its report are kept.
	Object
	// Name is the same whichever kind of object that is. ManagedCluster X has the name X/X.
	Name types.NamespacedName

	// Undialled says why the cluster must not be dialled. Its State is empty if it may be.
	Undialled observe.Condition
	// Waking is true while some of its machines are said to be off, so that a failed dial is no surprise.
	Waking bool
	// DeclaredID is the cluster id that the hub has on record, which may be made up, or empty.
	DeclaredID string

	// Input is the other hub object that the agent has to read for it: the Secret with its
	// credentials, or the settings of its install while that is under way. Its Name may be empty.
	Input Input
	// URLOverride and IPOverride replace the address in the credentials, unless they are empty.
	URLOverride, IPOverride string
	// Address is for credentials that are only a token. It is nil if the Secret is Hive's admin kubeconfig.
	Address *Address
	// Hosted is zero unless this is a ClusterDeployment whose cluster may have a ManagedCluster in another namespace.
	Hosted pairing.Hosted
}

// IsManagedCluster reports whether the cluster has no ClusterDeployment.
func (c *Cluster) IsManagedCluster() bool { return c.Key.Namespace == "" }

// With returns the cluster with what its ManagedCluster knows of its address. Its own URL comes first.
func (c *Cluster) With(managed *Address) *Cluster {
	if c.Address == nil {
		return c
	}
	paired, address := *c, *c.Address
	if address.URL == "" && managed.URL != "" {
		address = *managed
	}
	address.Authorities, paired.Address = managed.Authorities, &address
	return &paired
}

// Address is where the hub says that a cluster's API server is.
type Address struct {
	// URL may be empty, and Field says where it should be.
	URL, Field string
	// Authorities is a PEM bundle to trust beside the Secret's, or empty.
	Authorities string
}

// SecretName is the value of --credentials-secret. It is empty for Hive's admin kubeconfigs.
type SecretName = pairing.SecretName

// NotOpenShift is the reason of a ManagedCluster that has turned out to be another product.
const NotOpenShift = "NotOpenShift"

// Asleep is the one condition of every step of going to sleep and waking, so that each costs one write.
var Asleep = observe.Condition{State: report.Hibernating, Reason: "Hibernating",
	Message: "The cluster's machines are off, stopping or starting. It will be read when they are up."}

// Halted says why an object's metadata keeps its cluster from being dialled. Its State is empty if it does not.
func Halted(kind schema.GroupVersionKind, meta *metav1.ObjectMeta) observe.Condition {
	switch {
	case meta.DeletionTimestamp != nil:
		return observe.Condition{State: report.Deleting, Reason: "Deleting",
			Message: "The " + kind.Kind + " is being deleted, so the cluster is no longer read."}
	case isTrue(meta.Annotations[wellknown.HiveReconcilePause]):
		return observe.Condition{State: report.Paused, Reason: "ReconcilePaused",
			Message: "The cluster is not read while annotation " + wellknown.HiveReconcilePause + " is true. Remove it to resume."}
	case isTrue(meta.Annotations[wellknown.HiveFakeCluster]):
		return observe.Condition{State: report.Fake, Reason: "FakeCluster",
			Message: "Annotation " + wellknown.HiveFakeCluster + " is true, so there is no cluster to read."}
	}
	return observe.Condition{}
}

func isTrue(value string) bool {
	parsed, err := strconv.ParseBool(value)
	return err == nil && parsed
}

// Input names an object in the cluster's own namespace.
type Input struct {
	Kind schema.GroupVersionKind
	Name string
}

// The kinds of Input.
var (
	Secret = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	// AgentClusterInstall describes an assisted install. A hub may lack its CRD.
	AgentClusterInstall = schema.GroupVersionKind{Group: "extensions.hive.openshift.io", Version: "v1beta1", Kind: "AgentClusterInstall"}
)
