package spread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Revision says which revision of which workload a pod belongs to.
type Revision struct {
	// Namespace is the workload's namespace.
	Namespace string
	// Selector selects the workload's pods of every revision, as a Deployment's spec.selector does.
	Selector *metav1.LabelSelector
	// PodLabels are the labels of the pod.
	PodLabels map[string]string
	// Key is the label in PodLabels whose value tells revisions apart, such as pod-template-hash.
	Key string
	// Topology is optional, and tells [EnsureSpread] what [PinOptions.Topology] tells [PinToZone].
	Topology Topology
}

// identified is false if there is no revision to narrow to, or no workload to tell from others.
func (r Revision) identified() bool {
	_, labelled := r.PodLabels[r.Key]
	return labelled && len(requirements(r.Selector)) > 0
}

// ScopeToRevision narrows each spread constraint and anti-affinity term that selects just the
// pod's own workload to the pod's own revision.
//
// A rule selects just the workload if it matches the pod and demands all that the workload's
// selector demands. Rules aimed at other or more workloads or namespaces stay as they are, and so
// do rules that already name the revision's key. Nothing changes if the pod lacks that label or the
// workload's selector is empty.
//
// Do not scope a StatefulSet: it does not surge, and quorum members must keep seeing their peers.
func ScopeToRevision(spec *corev1.PodSpec, revision Revision) {
	if !revision.identified() {
		return
	}
	for i := range spec.TopologySpreadConstraints {
		constraint := &spec.TopologySpreadConstraints[i]
		if revision.isSoleTarget(constraint.LabelSelector, constraint.MatchLabelKeys) {
			constraint.LabelSelector = revision.narrow(constraint.LabelSelector)
		}
	}
	for _, term := range antiAffinityTerms(spec) {
		// The API server turns each of the pod's mismatchLabelKeys into "unlike this pod".
		aimsAtOthers := slices.ContainsFunc(term.MismatchLabelKeys, labels.Set(revision.PodLabels).Has)
		if !aimsAtOthers && staysIn(term, revision.Namespace) && revision.isSoleTarget(term.LabelSelector, term.MatchLabelKeys) {
			term.LabelSelector = revision.narrow(term.LabelSelector)
		}
	}
}

// EnsureSpread gives a pod that has no zone rule a spread constraint, with maxSkew 1 and scoped to
// its revision, on each of the topology keys. With no keys it uses topology.kubernetes.io/zone.
//
// The constraints are preferences (ScheduleAnyway), because a hard one strands pods when nodes lack
// the label, or when a zone is down or full. A zone rule is any spread constraint, pod affinity or
// pod anti-affinity on a zone label. A key that already has a constraint gets no second one.
//
// A pod with any constraint loses the scheduler's default spread over hosts. To keep it, give
// kubernetes.io/hostname as a key too.
func EnsureSpread(spec *corev1.PodSpec, revision Revision, topologyKeys ...string) {
	if !revision.identified() || hasZoneRule(spec, revision.Topology) {
		return
	}
	if len(topologyKeys) == 0 {
		topologyKeys = []string{corev1.LabelTopologyZone}
	}
	for _, key := range topologyKeys {
		if slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key }) {
			continue
		}
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew:           1,
			TopologyKey:       key,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			// The hash alone is short enough for two workloads to share it.
			LabelSelector: revision.narrow(revision.Selector),
		})
	}
}

func hasZoneRule(spec *corev1.PodSpec, topology Topology) bool {
	return slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return isZoneKey(c.TopologyKey, topology)
	}) || slices.ContainsFunc(append(antiAffinityTerms(spec), affinityTerms(spec)...), func(t *corev1.PodAffinityTerm) bool {
		return isZoneKey(t.TopologyKey, topology)
	})
}

// narrow copies, since a template built in Go often shares one selector with its Deployment.
// It names the revision in the selector itself: servers differ in whether they know matchLabelKeys.
func (r Revision) narrow(selector *metav1.LabelSelector) *metav1.LabelSelector {
	selector = selector.DeepCopy()
	selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{r.Key: r.PodLabels[r.Key]})
	return selector
}

// isSoleTarget reports whether a rule selects all revisions of this workload and nothing else.
func (r Revision) isSoleTarget(selector *metav1.LabelSelector, matchLabelKeys []string) bool {
	demands, matches := r.demandsOf(selector, matchLabelKeys)
	// The API server merges matchLabelKeys into the selector after webhooks have run, and then
	// refuses a key that came from both.
	namesKey := slices.ContainsFunc(demands, func(d metav1.LabelSelectorRequirement) bool { return d.Key == r.Key })
	return matches && !namesKey && impliesAll(demands, requirements(r.Selector)...)
}

// demandsOf returns all that a rule asks of a pod's labels, if the rule matches the pod itself.
func (r Revision) demandsOf(selector *metav1.LabelSelector, matchLabelKeys []string) (demands []metav1.LabelSelectorRequirement, matches bool) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || !parsed.Matches(labels.Set(r.PodLabels)) {
		return nil, false
	}
	demands = requirements(selector)
	for _, key := range matchLabelKeys {
		if value, set := r.PodLabels[key]; set {
			demands = append(demands, equals(key, value))
		}
	}
	return demands, true
}

func staysIn(term *corev1.PodAffinityTerm, namespace string) bool {
	if slices.ContainsFunc(term.Namespaces, func(name string) bool { return name != namespace }) {
		return false
	}
	return term.NamespaceSelector == nil || impliesAll(requirements(term.NamespaceSelector), equals(corev1.LabelMetadataName, namespace))
}
