package webhook

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/spokewatch/spokewatch/internal/zoning"
)

type node struct {
	*corev1.Node
	zone string // Empty for none.
	etcd bool
}

type nodeList []node

func newNodeList(objects []*corev1.Node) nodeList {
	nodes := make(nodeList, len(objects))
	for i, object := range objects {
		facts := zoning.NodeOf(object.Labels)
		if isFaultDomainOn(object, facts.Zone) {
			facts.Zone = ""
		}
		nodes[i] = node{Node: object, zone: facts.Zone, etcd: facts.Etcd}
	}
	return nodes
}

func isFaultDomainOn(object *corev1.Node, name string) bool {
	return strings.HasPrefix(object.Spec.ProviderID, "azure://") && zoning.IsFaultDomain(name, configv1.AzurePlatformType)
}

// couldBeZone reports whether a node of this cluster could have the name as its zone.
func (nodes nodeList) couldBeZone(name string) bool {
	return name != "" && len(validation.IsValidLabelValue(name)) == 0 &&
		!slices.ContainsFunc(nodes, func(n node) bool { return isFaultDomainOn(n.Node, name) })
}

func (n node) matches(affinity nodeaffinity.RequiredNodeAffinity) bool {
	matches, _ := affinity.Match(n.Node) // The API server refuses a pod whose terms do not parse.
	return matches
}

func tolerates(pod *corev1.Pod, taints []corev1.Taint) bool {
	_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations, func(t *corev1.Taint) bool { return repels(*t) }, true)
	return !repelled
}

func (n node) hasOnlyBetaLabel() bool {
	return n.zone != "" && n.Labels[corev1.LabelTopologyZone] == ""
}

// isUp is false for a node that is cordoned, not ready or short of something: states that pass.
func (n node) isUp() bool {
	return !n.Spec.Unschedulable &&
		!slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return repels(taint) && isPassing(taint) }) &&
		!slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		})
}

// reservations are the taints that set a node aside, such as for the control plane.
func (n node) reservations() []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint corev1.Taint) bool { return !repels(taint) || isPassing(taint) })
}

func repels(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

func isPassing(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/")
}

func (nodes nodeList) where(fits func(node) bool) nodeList {
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !fits(n) })
}

func (nodes nodeList) hasZone(zone string) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return n.zone == zone })
}

func (nodes nodeList) zones() sets.Set[string] {
	return nodes.zonesWhere(func(node) bool { return true })
}

// zonesWhere returns the zones that have a node that fits.
func (nodes nodeList) zonesWhere(fits func(node) bool) sets.Set[string] {
	zones := sets.New[string]()
	for _, n := range nodes {
		if n.zone != "" && !zones.Has(n.zone) && fits(n) {
			zones.Insert(n.zone)
		}
	}
	return zones
}

// controlPlaneZone is empty unless every control-plane node is in the same zone.
func (nodes nodeList) controlPlaneZone() string {
	zones := sets.New[string]()
	for _, n := range nodes {
		if n.etcd {
			zones.Insert(n.zone)
		}
	}
	if zones.Len() != 1 {
		return ""
	}
	return zones.UnsortedList()[0]
}

// spreadKeys are the topology keys for a pod that has no zone rule. Any constraint of its own costs
// a pod the scheduler's built-in spreading over hosts, so hosts are always among them.
func (nodes nodeList) spreadKeys() []string {
	if nodes.zones().Len() == 0 {
		return []string{corev1.LabelHostname}
	}
	zoneKey := corev1.LabelTopologyZone
	// The scheduler shuns nodes that lack the key, so it must be one that all zoned nodes have.
	if slices.ContainsFunc(nodes, node.hasOnlyBetaLabel) && !slices.ContainsFunc(nodes, func(n node) bool {
		return n.zone != "" && n.Labels[corev1.LabelFailureDomainBetaZone] == ""
	}) {
		zoneKey = corev1.LabelFailureDomainBetaZone
	}
	return []string{zoneKey, corev1.LabelHostname}
}
