package webhook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

// belongsToNode is true for DaemonSet and mirror pods, which run on their node or not at all.
func belongsToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// enforceZone keeps the pod in its namespace's zone. An error means that the pod demands another.
func enforceZone(pod *corev1.Pod, namespace *corev1.Namespace, nodes nodeList) (warnings []string, err error) {
	zone := pinOf(namespace)
	inZone := func(n node) bool { return n.zone == zone }
	if demand := demandByNodes(pod, zone, nodes); demand != "" {
		return nil, fmt.Errorf("%w: the pod demands %s but is pinned to zone %q", spread.ErrZoneConflict, demand, zone)
	}
	warnings, err = spread.PinToZone(&pod.Spec, zone, spread.PinOptions{
		Namespace: namespace,
		BetaLabel: slices.ContainsFunc(nodes, func(n node) bool { return inZone(n) && n.hasOnlyBetaLabel() }),
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(nodes, inZone) {
		warnings = append(warnings, fmt.Sprintf("the pod is pinned to zone %q, which has no node: it stays Pending until there is one", zone))
	}
	return warnings, nil
}

// demandByNodes describes a demand for another zone that only the real nodes reveal: one made by
// naming hosts, or through a CSI driver's topology key.
func demandByNodes(pod *corev1.Pod, zone string, nodes nodeList) string {
	if name := pod.Spec.NodeName; name != "" {
		i := slices.IndexFunc(nodes, func(n node) bool { return n.Name == name })
		switch {
		case i < 0 || nodes[i].zone == zone:
			return ""
		case nodes[i].zone == "":
			return fmt.Sprintf("node %q, which has no zone,", name)
		default:
			return fmt.Sprintf("node %q in zone %q", name, nodes[i].zone)
		}
	}
	if !slices.ContainsFunc(nodes, func(n node) bool { return n.zone == zone }) {
		return "" // There is no telling how the zone's future nodes will be labelled.
	}
	location := locationDemands(pod)
	zones := nodes.zonesWhere(func(n node) bool {
		matches, _ := location.Match(n.Node) // The API server refuses a pod whose terms do not parse.
		return matches
	})
	if zones.Len() == 0 || zones.Has(zone) {
		return ""
	}
	return `nodes in zone "` + strings.Join(sets.List(zones), `" or "`) + `"`
}

// locationDemands is the part of a pod's node selection that says where a node must be. The rest,
// such as a machine type, is no reason to refuse it: an autoscaler may add such a node to the zone.
func locationDemands(pod *corev1.Pod) nodeaffinity.RequiredNodeAffinity {
	isLocation := func(key string) bool { return key == corev1.LabelHostname || strings.HasPrefix(key, "topology.") }
	avoids := func(r corev1.NodeSelectorRequirement) bool { return r.Operator != corev1.NodeSelectorOpIn }
	nodeSelector := maps.Clone(pod.Spec.NodeSelector)
	maps.DeleteFunc(nodeSelector, func(key, _ string) bool { return !isLocation(key) })
	selection := func(affinity *corev1.Affinity) nodeaffinity.RequiredNodeAffinity {
		return nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: corev1.PodSpec{NodeSelector: nodeSelector, Affinity: affinity}})
	}

	affinity := pod.Spec.Affinity.DeepCopy()
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return selection(nil)
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		term := &terms[i]
		if len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0 {
			continue
		}
		// Hosts that a pod merely avoids are no demand either, for the same reason.
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return avoids(r) || !isLocation(r.Key)
		})
		term.MatchFields = slices.DeleteFunc(term.MatchFields, avoids)
		if len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0 {
			return selection(nil) // This term allows any location.
		}
	}
	return selection(affinity)
}
