// Package zoning decides which zone a cluster is pinned to, and what the loss of each zone would cost it.
//
// Volumes depend on a pin, so Decide never moves one: it sets a pin when a whole control plane is
// seen in one zone, and releases it only when the control plane would survive the loss of any zone.
package zoning

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

// Node is what matters about a node.
type Node struct {
	// Zone is empty for a node that names none.
	Zone string
	// Etcd is true for control-plane and arbiter nodes, Ready or not.
	Etcd bool
}

var etcdRoleLabels = []string{
	"node-role.kubernetes.io/master",
	"node-role.kubernetes.io/control-plane",
	"node-role.kubernetes.io/arbiter",
}

// NodeOf reads a node's labels.
func NodeOf(labels map[string]string) Node {
	node := Node{Zone: text.Name(cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone]))}
	for _, role := range etcdRoleLabels {
		if _, found := labels[role]; found {
			node.Etcd = true
		}
	}
	return node
}
