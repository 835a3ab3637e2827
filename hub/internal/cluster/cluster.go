// Package cluster holds the plain values that the rest of the agent works on, whichever kind of
// hub object they came from.
package cluster

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spokewatch/spokewatch/spoke"
)

// Cluster is a cluster as the hub describes it. Nothing changes one once it is made.
type Cluster struct {
	// Object is where its labels and its report are kept.
	Object
	// Undialled says why the cluster must not be dialled. Its State is empty if it may be.
	Undialled spoke.Condition
	// Input is the other hub object that the agent has to read for it: the Secret with its
	// credentials, or the settings of its install while that is under way. Its Name may be empty.
	Input Input
	// URLOverride and IPOverride replace the address in the credentials, unless they are empty.
	URLOverride, IPOverride string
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
