package webhook

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// evidence is all that the choice of a namespace's zone rests on.
type evidence struct {
	namespace string
	nodes     nodeList
	// volumes are bound to the namespace's claims.
	volumes []*corev1.PersistentVolume
	// pods already exist in the namespace; newPod is the one being admitted.
	pods   []corev1.Pod
	newPod *corev1.Pod
	// pins counts the pinned namespaces of each zone.
	pins map[string]int
}

// basis is the rule that settled a choice, as metrics and Events name it.
type basis string

const (
	basisVolumes      basis = "volumes"
	basisPods         basis = "running-pods"
	basisControlPlane basis = "control-plane"
	basisFewestPins   basis = "fewest-pins"
)

// choice is a zone and its basis, or else the obstacle to having one.
type choice struct {
	zone     string
	basis    basis
	obstacle string
}

// chooseZone narrows the cluster's zones rule by rule until one is left.
func chooseZone(e evidence) choice {
	candidates := e.nodes.zones()
	if candidates.Len() == 0 {
		return choice{obstacle: "no node has a zone"}
	}
	all := candidates

	reach := e.volumeReach()
	for _, zones := range reach {
		candidates = candidates.Intersection(zones)
	}
	switch {
	case candidates.Len() == 0:
		return choice{obstacle: "its volumes share no zone: " + describeReach(reach, all)}
	case candidates.Len() == 1 && len(reach) > 0:
		return choice{zone: sets.List(candidates)[0], basis: basisVolumes}
	}

	if busiest := e.busiestZones(candidates); busiest.Len() == 1 {
		return choice{zone: sets.List(busiest)[0], basis: basisPods}
	} else if busiest.Len() > 1 {
		candidates = busiest
	}

	if schedulable := e.schedulableZones(candidates); schedulable.Len() > 0 {
		candidates = schedulable
	} else if candidates.Equal(all) {
		return choice{obstacle: "no zone has a node that takes workloads"}
	}
	if zone := e.nodes.controlPlaneZone(); candidates.Has(zone) {
		return choice{zone: zone, basis: basisControlPlane}
	}
	return choice{zone: e.leastPinned(candidates), basis: basisFewestPins}
}

// volumeReach maps each volume that has a node affinity to the zones that can use it.
// Matching real nodes serves every form of affinity alike: a zone, a CSI key, several zones or a host.
func (e evidence) volumeReach() map[string]sets.Set[string] {
	reach := map[string]sets.Set[string]{}
	for _, volume := range e.volumes {
		if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			continue
		}
		selector := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required)
		reach[volume.Name] = e.nodes.zonesWhere(func(n node) bool {
			matches, _ := selector.Match(n.Node) // A term that does not parse matches nothing, as in the scheduler.
			return matches
		})
	}
	return reach
}

// describeReach names one volume for each distinct limit, and only a few, to fit in an Event.
func describeReach(reach map[string]sets.Set[string], all sets.Set[string]) string {
	const most = 3
	var parts []string
	seen := sets.New[string]()
	for _, volume := range slices.Sorted(maps.Keys(reach)) {
		where := cmp.Or(strings.Join(sets.List(reach[volume]), " or "), "no zone that has a node")
		if reach[volume].Equal(all) || seen.Has(where) {
			continue
		}
		if len(parts) == most {
			parts = append(parts, "and more")
			break
		}
		seen.Insert(where)
		parts = append(parts, fmt.Sprintf("%.80s is in %.120s", volume, where))
	}
	return strings.Join(parts, ", ")
}

// busiestZones are those of the candidates where most of the namespace's pods run, if any do.
func (e evidence) busiestZones(candidates sets.Set[string]) sets.Set[string] {
	zoneOf := make(map[string]string, len(e.nodes))
	for _, n := range e.nodes {
		zoneOf[n.Name] = n.zone
	}
	counts, most := map[string]int{}, 0
	for i := range e.pods {
		pod := &e.pods[i]
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if zone := zoneOf[pod.Spec.NodeName]; candidates.Has(zone) && !finished && !belongsToNode(pod) {
			counts[zone]++
			most = max(most, counts[zone])
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < most })
	return sets.KeySet(counts)
}

// schedulableZones are those of the candidates where workloads can run. A pin is for good, so nodes
// open to any pod come before those that only the new pod tolerates, and nodes that are down still
// count when there are no others, as in a cluster that is waking up.
func (e evidence) schedulableZones(candidates sets.Set[string]) sets.Set[string] {
	affinity := nodeaffinity.GetRequiredNodeAffinity(e.newPod)
	selected := func(n node) bool {
		matches, _ := affinity.Match(n.Node) // The API server refuses a pod whose terms do not parse.
		return matches && (e.newPod.Spec.NodeName == "" || e.newPod.Spec.NodeName == n.Name)
	}
	open := func(n node) bool { return len(n.reservations()) == 0 }
	tolerated := func(n node) bool {
		_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(), n.reservations(), e.newPod.Spec.Tolerations, nil, true)
		return !repelled
	}
	for _, fits := range []func(node) bool{
		func(n node) bool { return selected(n) && open(n) && n.isUp() },
		func(n node) bool { return selected(n) && tolerated(n) && n.isUp() },
		func(n node) bool { return selected(n) && open(n) },
		func(n node) bool { return selected(n) && tolerated(n) },
		func(n node) bool { return open(n) && n.isUp() },
		open,
	} {
		if zones := e.nodes.zonesWhere(fits).Intersection(candidates); zones.Len() > 0 {
			return zones
		}
	}
	return nil
}

// leastPinned breaks a tie by the namespace's name, so that namespaces which choose at the same
// moment, from the same counts, do not all take the same zone.
func (e evidence) leastPinned(candidates sets.Set[string]) string {
	zones := sets.List(candidates)
	fewest := e.pins[slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(e.pins[a], e.pins[b]) })]
	zones = slices.DeleteFunc(zones, func(zone string) bool { return e.pins[zone] > fewest })
	hash := fnv.New32a()
	hash.Write([]byte(e.namespace))
	return zones[hash.Sum32()%uint32(len(zones))]
}
