package webhook

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func avoidingOwnKind(key string, selector map[string]string) *corev1.Pod {
	pod := webPod()
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: selector}},
	}}}
	return pod
}

func TestNodesDecideWhichKeysAreRelaxed(t *testing.T) {
	tests := map[string]struct {
		key string
		// nodes are written as name=value. The name begins with the zone, and "-" is no label.
		nodes   string
		relaxed bool
	}{
		"an id":                         {idKey, "a1=x a2=x b1=y", true},
		"any spelling":                  {"cell", "a1=x a2=x b1=y", true},
		"older nodes lack it":           {idKey, "a1=x a2=- b1=- c1=z", true},
		"only this zone has it":         {idKey, "a1=x a2=x b1=-", true},
		"this zone has no node":         {idKey, "b1=y c1=z", true},
		"this zone lacks it":            {idKey, "a1=- b1=y c1=z", false},
		"no node has it":                {betaKey, "a1=- b1=-", false},
		"racks, spelled like a zone":    {"topology.example.com/zone", "a1=x a2=y b1=z", false},
		"a region":                      {corev1.LabelTopologyRegion, "a1=r b1=r", false},
		"a region, with one zone":       {corev1.LabelTopologyRegion, "a1=r a2=r", false},
		"the zone's name, with one":     {"cell", "a1=a a2=a", true},
		"hosts, with one in each zone":  {hostKey, "a1=a1 b1=b1", false},
		"a machine type for each zone":  {corev1.LabelInstanceTypeStable, "a1=m5 b1=m6", false},
		"no node to ask, usual key":     {"topology.example.com/zone", "b1=-", true},
		"no node to ask, any other key": {"cell", "b1=-", false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			objects := []runtime.Object{pinnedTo("a")}
			for entry := range strings.FieldsSeq(test.nodes) {
				name, value, _ := strings.Cut(entry, "=")
				n := worker(name, name[:1])
				if value != "-" {
					n.Labels[test.key] = value
				}
				objects = append(objects, n)
			}
			response, pod := newRig(t, objects...).admit(t, avoidingOwnKind(test.key, map[string]string{"app": "web"}))
			key := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey
			warned := strings.Contains(strings.Join(response.Warnings, ""), "relaxed")
			if (key != test.key) != test.relaxed || warned != test.relaxed {
				t.Errorf("got key %q and warnings %q", key, response.Warnings)
			}
		})
	}
}

func TestZoneKeyOfAnySpellingIsADemandAndAZoneRule(t *testing.T) {
	a, b := worker("a1", "a", labelled("cell", "x")), worker("b1", "b", labelled("cell", "y"))
	response, _ := newRig(t, pinnedTo("a"), a, b).admit(t, &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{"cell": "y"}}})
	if response.Allowed || !strings.Contains(response.Result.Message, `zone "b" but is pinned to zone "a"`) {
		t.Errorf("got %v", response.Result)
	}

	r := newRig(t, shop(map[string]string{wellknown.LabelZoneSpread: spreadEnsure}), webReplicaSet(), a, b)
	if _, pod := r.admit(t, avoidingOwnKind("cell", map[string]string{"app": "web"})); pod.Spec.TopologySpreadConstraints != nil {
		t.Errorf("a pod with a zone rule got %v", pod.Spec.TopologySpreadConstraints)
	}
}
