package webhook

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// evidence is all that the choice of a namespace's zone rests on, but for the pod being admitted.
type evidence struct {
	namespace string
	nodes     nodeList
	// volumes are bound to the namespace's claims.
	volumes []volume
	// podsOnNode counts the pods that the namespace already runs.
	podsOnNode map[string]int
	// pins counts the pinned namespaces of each zone.
	pins map[string]int
}

func (e evidence) countPod(pod *corev1.Pod) {
	if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && !belongsToNode(pod) {
		e.podsOnNode[pod.Spec.NodeName]++
	}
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
	// mustWait is true if the obstacle lies in the state of the nodes. That may pass, and a pod let in
	// unpinned meanwhile could make a volume in the wrong zone, so pods are refused.
	mustWait bool
	// conflict is true if the volumes are certainly in different zones, whatever others there are.
	conflict bool
}

// chooseZone narrows the cluster's zones rule by rule until one is left.
func chooseZone(e evidence, newPod *corev1.Pod) choice {
	candidates, settled := e.zonesByVolumes()
	if candidates == nil {
		return settled
	}
	if busiest := e.busiestZones(candidates); busiest.Len() == 1 {
		return choice{zone: sets.List(busiest)[0], basis: basisPods}
	} else if busiest.Len() > 1 {
		candidates = busiest
	} else if named := e.zonesNamedBy(newPod); named.Len() > 0 && !named.HasAny(candidates.UnsortedList()...) {
		candidates = named // The pod asks for a zone that has no node now. Any other pin would refuse it for good.
	}
	if schedulable := e.nodes.where(func(n node) bool { return candidates.Has(n.zone) }).bestFor(newPod); len(schedulable) > 0 {
		candidates = schedulable.zones()
	}
	if zone := e.nodes.controlPlaneZone(); candidates.Has(zone) {
		return choice{zone: zone, basis: basisControlPlane}
	}
	return choice{zone: e.leastPinned(candidates), basis: basisFewestPins}
}

// zonesByVolumes returns the zones that the volumes leave open, or nil and the choice if they settle it.
func (e evidence) zonesByVolumes() (sets.Set[string], choice) {
	all, reaches := e.nodes.zones(), map[string]reach{}
	for _, v := range e.volumes {
		if r, confined := e.nodes.reachOf(v); confined {
			all, reaches[v.name] = all.Union(r.zones), r
		}
	}
	// The possible zones give each volume with a partial reach the benefit of the doubt.
	shared, possible, certain := all, all, false
	for _, r := range reaches {
		shared = shared.Intersection(r.zones)
		if !r.partial {
			possible, certain = possible.Intersection(r.zones), true
		}
	}
	switch {
	case all.Len() == 0:
		return nil, choice{obstacle: "no node has a zone"}
	case len(reaches) == 0:
		return all, choice{}
	case possible.Len() == 0:
		maps.DeleteFunc(reaches, func(_ string, r reach) bool { return r.partial })
		return nil, choice{obstacle: "its volumes share no zone: " + describeReaches(reaches, all), conflict: true}
	case possible.Len() == 1 && certain:
		shared = possible
	case shared.Len() == 0:
		return nil, choice{obstacle: "the nodes do not show where its volumes are: " + describeReaches(reaches, all), mustWait: true}
	}
	if usable := e.nodes.zonesWhere(func(n node) bool { return shared.Has(n.zone) && n.canUse(e.volumes...) }); usable.Len() > 0 {
		shared = usable
	}
	if shared.Len() == 1 {
		return nil, choice{zone: sets.List(shared)[0], basis: basisVolumes}
	}
	return shared, choice{}
}

// zonesNamedBy returns the zones that the pod's own selection lists, and that its namespace's volumes allow.
func (e evidence) zonesNamedBy(pod *corev1.Pod) sets.Set[string] {
	terms := []corev1.NodeSelectorTerm{{}}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.DeepCopy().NodeSelectorTerms
	}
	zones := sets.New[string]()
	for _, term := range terms {
		for key, value := range pod.Spec.NodeSelector {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
		named, _ := e.nodes.splitTerm(term)
		if named == nil {
			return nil // This term allows any zone.
		}
		zones = zones.Union(named)
	}
	for _, v := range e.volumes {
		if r, confined := e.nodes.reachOf(v); confined {
			zones = zones.Intersection(r.zones)
		}
	}
	return zones
}

// describeReaches names one volume for each distinct reach, and only a few, to fit in an Event.
func describeReaches(reaches map[string]reach, all sets.Set[string]) string {
	const most = 3
	var parts []string
	seen := sets.New[string]()
	for _, volume := range slices.Sorted(maps.Keys(reaches)) {
		zones := reaches[volume].zones
		where := cmp.Or(strings.Join(sets.List(zones), " or "), "no known zone")
		if zones.Equal(all) || seen.Has(where) {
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
	counts, most := map[string]int{}, 0
	for _, n := range e.nodes {
		if pods := e.podsOnNode[n.Name]; pods > 0 && candidates.Has(n.zone) {
			counts[n.zone] += pods
			most = max(most, counts[n.zone])
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < most })
	return sets.KeySet(counts)
}

// bestFor returns the nodes on which workloads are likeliest to run. A pin is for good, so nodes open
// to any pod come before those that only the new pod tolerates. Nodes that are down or tainted still
// count when there are no others: nothing tells a start-up taint from one that stays.
func (nodes nodeList) bestFor(newPod *corev1.Pod) nodeList {
	affinity := nodeaffinity.GetRequiredNodeAffinity(newPod)
	if selected := nodes.where(func(n node) bool {
		return n.matches(affinity) && (newPod.Spec.NodeName == "" || newPod.Spec.NodeName == n.Name)
	}); len(selected) > 0 {
		nodes = selected
	}
	open := func(n node) bool { return len(n.reservations()) == 0 }
	tolerated := func(n node) bool { return tolerates(newPod, n.reservations()) }
	for _, fits := range []func(node) bool{
		func(n node) bool { return open(n) && n.isUp() },
		func(n node) bool { return tolerated(n) && n.isUp() },
		tolerated,
	} {
		if fitting := nodes.where(fits); len(fitting) > 0 {
			return fitting.leastReserved()
		}
	}
	return nodes.leastReserved()
}

// leastReserved leaves out the nodes that are tainted for a role, such as the control plane, if there
// are others. Of the rest it keeps those with the fewest taints.
func (nodes nodeList) leastReserved() nodeList {
	forRole := func(taint corev1.Taint) bool { return strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") }
	if workers := nodes.where(func(n node) bool { return !slices.ContainsFunc(n.reservations(), forRole) }); len(workers) > 0 {
		nodes = workers
	}
	fewest := math.MaxInt
	for _, n := range nodes {
		fewest = min(fewest, len(n.reservations()))
	}
	return nodes.where(func(n node) bool { return len(n.reservations()) == fewest })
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
