package webhook

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func isStandardZoneKey(key string) bool {
	return key == corev1.LabelTopologyZone || key == corev1.LabelFailureDomainBetaZone
}

// machineKeys describe a machine, even in a small cluster where each zone has one machine or one kind.
var machineKeys = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType,
}

// IsZoneKey implements spread.Topology. A zone key has one value for each zone. Nodes that lack the
// key are left out: on AWS, for one, only newer nodes carry their zone's id.
func (nodes nodeList) IsZoneKey(key string) (is, known bool) {
	if isStandardZoneKey(key) || slices.Contains(machineKeys, key) {
		return isStandardZoneKey(key), true
	}
	zoneOf, valueOf := map[string]string{}, map[string]string{}
	for _, n := range nodes {
		value, labelled := n.Labels[key]
		if !labelled || n.zone == "" || zoneOf[value] == n.zone {
			continue
		}
		if _, seen := valueOf[n.zone]; seen || zoneOf[value] != "" {
			return false, true
		}
		zoneOf[value], valueOf[n.zone] = n.zone, value
	}
	if len(zoneOf) == 1 {
		// Within one zone, any label that the nodes share would pass, so the nodes alone cannot tell.
		return nodes.holdsZoneNames(key) || strings.Contains(strings.ToLower(key), "zone"), true
	}
	return len(zoneOf) > 0, len(zoneOf) > 0
}

// holdsZoneNames reports whether a key's values are the zones' own names, and not ids or the like.
// If so, a value tells its zone even while that zone has no node.
func (nodes nodeList) holdsZoneNames(key string) bool {
	if isStandardZoneKey(key) {
		return true
	}
	seen := false
	for _, n := range nodes {
		if value, labelled := n.Labels[key]; labelled && n.zone != "" {
			if value != n.zone {
				return false
			}
			seen = true
		}
	}
	// A storage driver labels a node only some time after the node has joined.
	return !slices.Contains(machineKeys, key) && (seen || strings.HasSuffix(key, "/zone"))
}

// pinnedTopology is the cluster as one pinned pod meets it.
type pinnedTopology struct {
	nodes nodeList
	// isHost is true for the nodes that the pod can use in its zone.
	isHost func(node) bool
	// requiredKeys are those of the pod's required spread constraints.
	requiredKeys []string
}

// IsZoneKey implements spread.Topology. It leaves out a key that all the pod's hosts lack, since
// anti-affinity on that key always holds there, and going per-host would only make it stricter.
func (t pinnedTopology) IsZoneKey(key string) (is, known bool) {
	carries := func(n node) bool { return metav1.HasLabel(n.ObjectMeta, key) && t.isHost(n) }
	if slices.ContainsFunc(t.nodes, t.isHost) && !slices.ContainsFunc(t.nodes, carries) && !slices.Contains(t.requiredKeys, key) {
		return false, true
	}
	return t.nodes.IsZoneKey(key)
}

// requiredSpreadKeys are keys that a node must have, or the scheduler will not put the pod there.
func requiredSpreadKeys(pod *corev1.Pod) (keys []string) {
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, constraint.TopologyKey)
		}
	}
	return keys
}
