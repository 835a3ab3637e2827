package webhook

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// volume is what matters about a bound PersistentVolume.
type volume struct {
	name, claim string
	// limits must all match a node for the scheduler to use the volume there.
	limits []limit
}

// limit is a volume's node affinity, or one of its zone labels in the same form.
type limit struct {
	terms    []corev1.NodeSelectorTerm
	selector *nodeaffinity.LazyErrorNodeSelector
}

func newLimit(terms ...corev1.NodeSelectorTerm) limit {
	return limit{terms, nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms})}
}

// admits follows the scheduler, which shows a volume's affinity only the node's labels, and takes a
// term that does not parse to match nothing.
func (l limit) admits(n node) bool {
	matches, _ := l.selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: n.Labels}})
	return matches
}

func newVolume(claim string, object *corev1.PersistentVolume) volume {
	v := volume{name: object.Name, claim: claim}
	if affinity := object.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		v.limits = append(v.limits, newLimit(affinity.Required.NodeSelectorTerms...))
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		// A regional disk lists its zones as a__b. The scheduler ignores a label with an empty part.
		zones := strings.Split(object.Labels[key], "__")
		if slices.Contains(zones, "") {
			continue
		}
		// On a node without the beta label, the scheduler compares the current one in its place.
		v.limits = append(v.limits, newLimit(
			corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: zones}}},
			corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist},
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: zones},
			}},
		))
	}
	return v
}

func (n node) canUse(volumes ...volume) bool {
	for _, v := range volumes {
		for _, l := range v.limits {
			if !l.admits(n) {
				return false
			}
		}
	}
	return true
}

// reach is the set of zones in which a volume can be used.
type reach struct {
	zones sets.Set[string]
	// partial is true if other nodes could add to the zones, as when the volume names a host that is gone.
	partial bool
}

// reachOf returns false for a volume that is not confined to some zones.
func (nodes nodeList) reachOf(v volume) (result reach, confined bool) {
	for _, l := range v.limits {
		next, confines := nodes.reachWithin(l)
		if !confines {
			continue
		}
		// Where a label contradicts the node affinity, it is the label that someone can still correct.
		if shared := result.zones.Intersection(next.zones); shared.Len() > 0 {
			result = reach{shared, result.partial || next.partial}
		} else if !confined || result.partial {
			result = next
		}
		confined = true
	}
	return result, confined
}

// reachWithin matches the real nodes, which serves every form of affinity alike, and adds the zones
// that the limit names.
func (nodes nodeList) reachWithin(l limit) (result reach, confined bool) {
	result.zones = nodes.zonesWhere(l.admits)
	all := nodes.zones()
	// A limit that every zone meets, such as a region, says nothing against a zone with no node either.
	confined = !result.zones.Equal(all) ||
		all.Len() == 1 && slices.ContainsFunc(nodes, func(n node) bool { return n.zone != "" && !l.admits(n) })
	for _, term := range l.terms {
		named, others := nodes.splitTerm(term)
		if named == nil {
			result.partial = result.partial || !slices.ContainsFunc(others, nodes.locate)
			continue
		}
		confined = true
		// The term's other demands can rule out some of its zones, if those have nodes to judge by.
		if len(others) > 0 {
			unfit := all.Difference(nodes.zonesWhere(newLimit(corev1.NodeSelectorTerm{MatchExpressions: others}).admits))
			if fit := named.Difference(unfit); fit.Len() > 0 && fit.Len() < named.Len() {
				named, result.partial = fit, result.partial || !slices.ContainsFunc(others, nodes.locate)
			}
		}
		result.zones = result.zones.Union(named)
	}
	result.partial = result.partial || result.zones.Len() == 0
	return result, confined
}

// splitTerm parts the zones that a term names, or nil if it does not, from its other demands.
func (nodes nodeList) splitTerm(term corev1.NodeSelectorTerm) (named sets.Set[string], others []corev1.NodeSelectorRequirement) {
	for _, demand := range term.MatchExpressions {
		if demand.Operator != corev1.NodeSelectorOpIn || !nodes.holdsZoneNames(demand.Key) {
			others = append(others, demand)
			continue
		}
		zones := sets.New(slices.DeleteFunc(slices.Clone(demand.Values), func(name string) bool { return !nodes.couldBeZone(name) })...)
		if named != nil {
			zones = zones.Intersection(named)
		}
		named = zones
	}
	return named, others
}

// locate reports whether the demand lists hosts or zones, and the nodes show the zone of each. Any
// other label, such as a storage array's, may also be on nodes elsewhere that are gone for now.
func (nodes nodeList) locate(demand corev1.NodeSelectorRequirement) bool {
	isZoneKey, _ := nodes.IsZoneKey(demand.Key)
	unseen := sets.New(demand.Values...)
	for _, n := range nodes {
		// Drivers of local volumes have keys of their own that hold the node's name.
		if value := n.Labels[demand.Key]; n.zone != "" && (isZoneKey || value == n.Name || value == n.Labels[corev1.LabelHostname]) {
			unseen.Delete(value)
		}
	}
	return demand.Operator == corev1.NodeSelectorOpIn && unseen.Len() == 0
}
