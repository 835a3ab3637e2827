package spread_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

func ExamplePinToZone() {
	var spec corev1.PodSpec
	if _, err := spread.PinToZone(&spec, "us-east-1a", spread.PinOptions{}); err != nil {
		panic(err)
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0]
	fmt.Println(required.Key, required.Operator, required.Values)

	_, err := spread.PinToZone(&spec, "us-east-1b", spread.PinOptions{})
	fmt.Println(err)
	// Output:
	// topology.kubernetes.io/zone In [us-east-1a]
	// zone conflict: the pod demands zone "us-east-1a" but is pinned to zone "us-east-1b"
}

func ExampleScopeToRevision() {
	web := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	spec := corev1.PodSpec{TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: web},
	}}
	spread.ScopeToRevision(&spec, spread.Revision{
		Namespace: "shop",
		Selector:  web,
		PodLabels: map[string]string{"app": "web", "release": "42"},
		Key:       "release",
	})
	fmt.Println(metav1.FormatLabelSelector(spec.TopologySpreadConstraints[0].LabelSelector))
	// Output: app=web,release=42
}

func ExampleEnsureSpread() {
	var spec corev1.PodSpec
	spread.EnsureSpread(&spec, spread.Revision{
		Selector:  &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
		PodLabels: map[string]string{"app": "web", "release": "42"},
		Key:       "release",
	})
	added := spec.TopologySpreadConstraints[0]
	fmt.Println(added.TopologyKey, added.WhenUnsatisfiable, metav1.FormatLabelSelector(added.LabelSelector))
	// Output: topology.kubernetes.io/zone ScheduleAnyway app=web,release=42
}

// The hash below must never change: a new one would restart every workload that was stamped.
func ExampleStampTemplate() {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	}
	if _, err := spread.StampTemplate(&template); err != nil {
		panic(err)
	}
	term := template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
	fmt.Println(template.Labels[spread.LabelTemplateHash])
	fmt.Println(term.TopologyKey, metav1.FormatLabelSelector(term.LabelSelector))
	// Output:
	// 96d689d186c92315a6b5
	// topology.kubernetes.io/zone spokewatch.io/template-hash=96d689d186c92315a6b5
}
