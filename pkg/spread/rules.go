package spread

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Topology knows a cluster's nodes.
type Topology interface {
	// IsZoneKey reports whether a label key divides the nodes as zones do. If the nodes do not show
	// that either way, known is false.
	IsZoneKey(key string) (is, known bool)
}

// isZoneKey goes by the key's spelling only if there are no nodes to ask. CSI drivers have their
// own keys, such as topology.ebs.csi.aws.com/zone.
func isZoneKey(key string, topology Topology) bool {
	if topology != nil {
		if is, known := topology.IsZoneKey(key); known {
			return is
		}
	}
	return key == corev1.LabelFailureDomainBetaZone ||
		strings.HasPrefix(key, "topology.") && strings.HasSuffix(key, "/zone")
}

// antiAffinityTerms returns the spec's required and preferred anti-affinity terms.
func antiAffinityTerms(spec *corev1.PodSpec) []*corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	rules := spec.Affinity.PodAntiAffinity
	return allTerms(rules.RequiredDuringSchedulingIgnoredDuringExecution, rules.PreferredDuringSchedulingIgnoredDuringExecution)
}

// affinityTerms returns the spec's required and preferred pod affinity terms.
func affinityTerms(spec *corev1.PodSpec) []*corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
		return nil
	}
	rules := spec.Affinity.PodAffinity
	return allTerms(rules.RequiredDuringSchedulingIgnoredDuringExecution, rules.PreferredDuringSchedulingIgnoredDuringExecution)
}

func allTerms(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) []*corev1.PodAffinityTerm {
	terms := make([]*corev1.PodAffinityTerm, 0, len(required)+len(preferred))
	for i := range required {
		terms = append(terms, &required[i])
	}
	for i := range preferred {
		terms = append(terms, &preferred[i].PodAffinityTerm)
	}
	return terms
}

// requiredNodes returns the spec's required node affinity, or nil.
func requiredNodes(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// allocated returns *field, after pointing it at a zero value if it was nil.
func allocated[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}
