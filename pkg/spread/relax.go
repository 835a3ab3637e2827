package spread

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func relaxSpread(spec *corev1.PodSpec, zone string, topology Topology) (warnings []string) {
	for i := range spec.TopologySpreadConstraints {
		constraint := &spec.TopologySpreadConstraints[i]
		if !needsSeveralDomains(constraint) || !isZoneKey(constraint.TopologyKey, topology) {
			continue
		}
		constraint.MinDomains, constraint.NodeAffinityPolicy = nil, nil
		// A second hard constraint on hosts would be invalid. The first already spreads per host,
		// and what is left of this one always holds.
		if !slices.ContainsFunc(spec.TopologySpreadConstraints, isHardPerHost) {
			constraint.TopologyKey = corev1.LabelHostname
			// Otherwise a control-plane node in the zone counts as a host that stays empty for ever.
			constraint.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		warnings = append(warnings, relaxedWarning(fmt.Sprintf("topologySpreadConstraints[%d]", i), zone))
	}
	return warnings
}

// needsSeveralDomains is false for a plain zone constraint: the scheduler counts only the zones that
// a pod's node affinity allows, and one zone has no skew.
func needsSeveralDomains(constraint *corev1.TopologySpreadConstraint) bool {
	if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
		return false
	}
	return constraint.MinDomains != nil && *constraint.MinDomains > 1 ||
		constraint.NodeAffinityPolicy != nil && *constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore
}

func isHardPerHost(constraint corev1.TopologySpreadConstraint) bool {
	return constraint.TopologyKey == corev1.LabelHostname && constraint.WhenUnsatisfiable == corev1.DoNotSchedule
}

func relaxAntiAffinity(spec *corev1.PodSpec, zone string, options PinOptions) (warnings []string) {
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	terms := spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	for i := range terms {
		// A term without a selector matches no pod, so it always holds.
		if term := &terms[i]; term.LabelSelector != nil && mayCover(term, options.Namespace) && isZoneKey(term.TopologyKey, options.Topology) {
			term.TopologyKey = corev1.LabelHostname
			warnings = append(warnings, relaxedWarning(fmt.Sprintf("required podAntiAffinity term %d", i), zone))
		}
	}
	return warnings
}

// mayCover is false only if the term is known to leave out the pods of the namespace.
func mayCover(term *corev1.PodAffinityTerm, namespace *corev1.Namespace) bool {
	if namespace == nil || slices.Contains(term.Namespaces, namespace.Name) {
		return true
	}
	if term.NamespaceSelector == nil {
		return len(term.Namespaces) == 0
	}
	selector, err := metav1.LabelSelectorAsSelector(term.NamespaceSelector)
	return err != nil || selector.Matches(labels.Set(namespace.Labels))
}

func relaxedWarning(rule, zone string) string {
	return fmt.Sprintf("%s needs several zones and was relaxed to per-host: the pod is pinned to zone %q", rule, zone)
}
