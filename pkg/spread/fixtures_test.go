package spread_test

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

const (
	zoneKey = corev1.LabelTopologyZone
	betaKey = corev1.LabelFailureDomainBetaZone
	hostKey = corev1.LabelHostname
	hashKey = "pod-template-hash"
)

type (
	requirement = corev1.NodeSelectorRequirement
	expression  = metav1.LabelSelectorRequirement
	constraint  = corev1.TopologySpreadConstraint
)

func in(key string, values ...string) requirement {
	return requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func notIn(key string, values ...string) requirement {
	return requirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: values}
}

func term(requirements ...requirement) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: requirements}
}

func requiring(terms ...corev1.NodeSelectorTerm) corev1.PodSpec {
	return corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}}
}

func avoiding(terms ...corev1.PodAffinityTerm) corev1.PodSpec {
	return corev1.PodSpec{Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}}
}

func spreading(constraints ...constraint) corev1.PodSpec {
	return corev1.PodSpec{TopologySpreadConstraints: constraints}
}

// selecting takes keys and values in turn.
func selecting(pairs ...string) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		selector.MatchLabels[pairs[i]] = pairs[i+1]
	}
	return selector
}

func matching(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []expression{{Key: key, Operator: operator, Values: values}}}
}

func hard(key string) constraint {
	return constraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selecting("app", "web")}
}

func webRevision() spread.Revision {
	return spread.Revision{
		Namespace: "shop",
		Selector:  selecting("app", "web"),
		PodLabels: map[string]string{"app": "web", "tier": "front", hashKey: "abc"},
		Key:       hashKey,
	}
}
