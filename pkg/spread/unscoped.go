package spread

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// UnscopedRules describes each required rule that [ScopeToRevision] leaves as it is, although it
// counts the pods of the workload's other revisions and so can stall a rollout. The namespace is the
// workload's. The answer is the same before and after scoping.
func UnscopedRules(spec *corev1.PodSpec, revision Revision, namespace *corev1.Namespace) (descriptions []string) {
	if !revision.identified() {
		return nil
	}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
		for i, term := range spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if !mayCover(&term, namespace) {
				continue
			}
			if why := revision.whyUnscoped(&term); why != "" {
				descriptions = append(descriptions, fmt.Sprintf("required podAntiAffinity term %d %s", i, why))
			}
		}
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		asTerm := corev1.PodAffinityTerm{LabelSelector: constraint.LabelSelector, MatchLabelKeys: constraint.MatchLabelKeys}
		if why := revision.whyUnscoped(&asTerm); why != "" {
			descriptions = append(descriptions, fmt.Sprintf("topologySpreadConstraints[%d] %s", i, why))
		}
	}
	return descriptions
}

// whyUnscoped is empty for a rule that gets scoped, or that does not count other revisions anyway.
func (r Revision) whyUnscoped(term *corev1.PodAffinityTerm) string {
	demands, matches := r.demandsOf(term.LabelSelector, term.MatchLabelKeys)
	selectsOwn := func(key string) bool { return impliesAll(demands, equals(key, r.PodLabels[key])) }
	// Other revisions most likely share the pod's other labels, so "unlike this pod" spares them.
	sparesWorkload := slices.ContainsFunc(term.MismatchLabelKeys, func(key string) bool {
		_, set := r.PodLabels[key]
		return set && key != r.Key
	})
	if !matches || sparesWorkload || selectsOwn(r.Key) || selectsOwn(LabelTemplateHash) {
		return ""
	}
	missing := sets.New[string]()
	for _, wanted := range requirements(r.Selector) {
		if !impliesAll(demands, wanted) {
			missing.Insert(wanted.Key)
		}
	}
	switch {
	case slices.Contains(term.MismatchLabelKeys, r.Key):
		return "is aimed at other revisions by its mismatchLabelKeys"
	case slices.ContainsFunc(demands, func(d metav1.LabelSelectorRequirement) bool { return d.Key == r.Key }):
		return fmt.Sprintf("has a condition of its own on %s", r.Key)
	case missing.Len() > 0:
		return fmt.Sprintf("may be aimed at other workloads too, since it does not select on %s as the workload does", strings.Join(sets.List(missing), " and "))
	case !staysIn(term, r.Namespace):
		return "is aimed at other namespaces too"
	default:
		return ""
	}
}
