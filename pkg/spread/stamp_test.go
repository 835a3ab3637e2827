package spread_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

type template = corev1.PodTemplateSpec

func webTemplate() *template {
	return &template{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "web", Image: "web:1", Args: []string{"a", "b"}}},
			Volumes:    []corev1.Volume{{Name: "scratch"}},
		},
	}
}

func stamp(t *testing.T, template *template) string {
	t.Helper()
	hash, err := spread.StampTemplate(template)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func TestStampChangesWithTheTemplate(t *testing.T) {
	cpu := func(amount string) func(*template) {
		return func(p *template) {
			p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
		}
	}
	port := func(port intstr.IntOrString) func(*template) {
		return func(p *template) {
			p.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: port}}}
		}
	}
	edits := map[string]func(*template){
		"nothing":        func(*template) {},
		"image":          func(p *template) { p.Spec.Containers[0].Image = "web:2" },
		"argument order": func(p *template) { p.Spec.Containers[0].Args = []string{"b", "a"} },
		"empty argument": func(p *template) { p.Spec.Containers[0].Args = []string{"a", "b", ""} },
		"empty label":    func(p *template) { p.Labels["canary"] = "" },
		"annotation":     func(p *template) { p.Annotations = map[string]string{"canary": ""} },
		"explicit false": func(p *template) { p.Spec.AutomountServiceAccountToken = new(false) },
		"explicit true":  func(p *template) { p.Spec.AutomountServiceAccountToken = new(true) },
		"explicit zero":  func(p *template) { p.Spec.TerminationGracePeriodSeconds = new(int64(0)) },
		"empty struct":   func(p *template) { p.Spec.Volumes[0].EmptyDir = &corev1.EmptyDirVolumeSource{} },
		"own affinity":   func(p *template) { p.Spec.Affinity = avoiding(corev1.PodAffinityTerm{TopologyKey: hostKey}).Affinity },
		"no CPU":         cpu("0"),
		"one CPU":        cpu("1"),
		"two CPUs":       cpu("2"),
		"port by number": port(intstr.FromInt32(80)),
		"port as a name": port(intstr.FromString("80")),
	}
	seen := map[string]string{}
	for name, edit := range edits {
		fresh, restamped := webTemplate(), webTemplate()
		edit(fresh)
		hash := stamp(t, fresh)
		if other, clash := seen[hash]; clash {
			t.Errorf("%q and %q have the same hash", name, other)
		}
		seen[hash] = name

		stamp(t, restamped)
		edit(restamped)
		stamp(t, restamped)
		if diff := cmp.Diff(fresh, restamped); diff != "" {
			t.Errorf("%s: an earlier stamp left a trace: %s", name, diff)
		}

		encoded, err := json.Marshal(fresh)
		var decoded template
		if err != nil || json.Unmarshal(encoded, &decoded) != nil || stamp(t, &decoded) != hash {
			t.Errorf("%s: the hash did not survive JSON (%v)", name, err)
		}
	}
}

func TestStampLeavesASharedSelectorAlone(t *testing.T) {
	template := webTemplate()
	selector := template.Labels
	stamp(t, template)
	if diff := cmp.Diff(map[string]string{"app": "web"}, selector); diff != "" {
		t.Error(diff)
	}
}

func TestStampReportsATemplateThatCannotBeEncoded(t *testing.T) {
	template := webTemplate()
	template.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.IntOrString{Type: 7}}}}
	if _, err := spread.StampTemplate(template); err == nil || template.Spec.Affinity != nil {
		t.Errorf("got error %v and affinity %v", err, template.Spec.Affinity)
	}
}
