package webhook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

// belongsToNode is true for DaemonSet and mirror pods, which run on their node or not at all.
func belongsToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// enforceZone keeps the pod in its namespace's zone. An error means that the pod cannot run there.
func enforceZone(pod *corev1.Pod, volumes []volume, pin resolution, nodes nodeList) (warnings []string, err error) {
	zone := pin.zone
	// An annotation, unlike a label, can hold any text.
	if len(validation.IsValidLabelValue(zone)) > 0 {
		return nil, fmt.Errorf("%w: %s holds %.80q, which cannot be the name of a zone", errNoPin, pinHolder(pin.namespace), zone)
	}
	demand, warnings := demandByVolumes(volumes, zone, nodes)
	if demand = cmp.Or(demand, demandByNodes(pod, zone, nodes)); demand != "" {
		return nil, fmt.Errorf("%w: the pod demands %s but is pinned to zone %q by %s", spread.ErrZoneConflict, demand, zone, pinHolder(pin.namespace))
	}
	ownSelection := nodeaffinity.GetRequiredNodeAffinity(pod)
	inZone := func(n node) bool { return n.zone == zone }
	usable := func(n node) bool {
		return n.matches(ownSelection) && n.canUse(volumes...) && tolerates(pod, n.Spec.Taints)
	}
	isHost := func(n node) bool { return inZone(n) && usable(n) }
	relaxed, err := spread.PinToZone(&pod.Spec, zone, spread.PinOptions{
		Namespace:   pin.namespace,
		BetaLabel:   slices.ContainsFunc(nodes, func(n node) bool { return inZone(n) && n.hasOnlyBetaLabel() }),
		Topology:    pinnedTopology{nodes, isHost, requiredSpreadKeys(pod)},
		SelectsZone: slices.ContainsFunc(nodes, func(n node) bool { return inZone(n) && n.matches(ownSelection) }),
	})
	if err != nil {
		return nil, fmt.Errorf("%w by %s", err, pinHolder(pin.namespace))
	}
	warnings = append(warnings, relaxed...)

	// An autoscaler may add what is missing, but only for a pod that exists, so these are no refusals.
	keys := requiredSpreadKeys(pod)
	suits := func(n node) bool {
		return usable(n) && !slices.ContainsFunc(keys, func(key string) bool { return !metav1.HasLabel(n.ObjectMeta, key) })
	}
	switch {
	case !nodes.hasZone(zone):
		warnings = append(warnings, fmt.Sprintf("the pod is pinned to zone %q, which has no node: it stays Pending until there is one", zone))
	case pod.Spec.NodeName == "" && !slices.ContainsFunc(nodes, func(n node) bool { return inZone(n) && suits(n) }) && slices.ContainsFunc(nodes, suits):
		warnings = append(warnings, fmt.Sprintf("the pod is pinned to zone %q, where no node suits it: it stays Pending until one does", zone))
	}
	return warnings, nil
}

// demandByVolumes describes the first volume that is known to be out of the zone's reach.
func demandByVolumes(volumes []volume, zone string, nodes nodeList) (demand string, warnings []string) {
	for _, v := range volumes {
		switch r, confined := nodes.reachOf(v); {
		case !confined || r.zones.Has(zone):
		case r.partial && !nodes.hasZone(zone): // What the volume names may well be in this zone.
		case r.zones.Len() > 0:
			return fmt.Sprintf("claim %q, whose volume is in %s,", v.claim, describeZones(r.zones)), nil
		case slices.ContainsFunc(nodes, func(n node) bool { return n.canUse(v) }):
			return fmt.Sprintf("claim %q, whose volume is on a node that has no zone,", v.claim), nil
		default:
			warnings = append(warnings, fmt.Sprintf("no node can use the volume of claim %q: the pod stays Pending until one in zone %q can", v.claim, zone))
		}
	}
	return "", warnings
}

func describeZones(zones sets.Set[string]) string {
	return `zone "` + strings.Join(sets.List(zones), `" or "`) + `"`
}

// demandByNodes describes a demand for another zone that only the real nodes reveal: one made by
// naming hosts, or through another topology key.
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
	if !nodes.hasZone(zone) {
		return "" // There is no telling how the zone's future nodes will be labelled.
	}
	location := locationDemands(pod, nodes)
	zones := nodes.zonesWhere(func(n node) bool { return n.matches(location) })
	if zones.Len() == 0 || zones.Has(zone) {
		return ""
	}
	return "nodes in " + describeZones(zones)
}

// locationDemands is the part of a pod's node selection that says where a node must be. The rest,
// such as a machine type, is no reason to refuse it: an autoscaler may add such a node to the zone.
func locationDemands(pod *corev1.Pod, nodes nodeList) nodeaffinity.RequiredNodeAffinity {
	isLocation := func(key string) bool {
		if key == corev1.LabelHostname || strings.HasPrefix(key, "topology.") {
			return true
		}
		isZoneKey, _ := nodes.IsZoneKey(key)
		return isZoneKey
	}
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
