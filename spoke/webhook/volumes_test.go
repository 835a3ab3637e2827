package webhook

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func mounting(claims ...string) *corev1.Pod {
	pod := &corev1.Pod{}
	for i, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: fmt.Sprint("v", i), VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
	return pod
}

func TestVolumesOfAPinnedPod(t *testing.T) {
	const region = corev1.LabelTopologyRegion
	tests := map[string]struct {
		pin              string
		volumes          []*corev1.PersistentVolume
		refusal, warning string
	}{
		"in the zone":              {"a", volumesIn(in(csiKey, "a")), "", ""},
		"in several zones":         {"a", volumeLabelled(betaKey, "b__a"), "", ""},
		"anywhere":                 {"a", volumesIn(nil), "", ""},
		"elsewhere":                {"a", volumesIn(in(csiKey, "b")), `claim "data-pv-0", whose volume is in zone "b", but is pinned to zone "a" by the label`, ""},
		"elsewhere, by label":      {"a", volumeLabelled(zoneKey, "b"), `is in zone "b", but`, ""},
		"elsewhere, by id":         {"a", volumesIn(in(idKey, "id-b")), `is in zone "b", but`, ""},
		"on a host elsewhere":      {"a", volumesIn(slices.Concat(in(zoneKey, "a", "b"), in(hostKey, "b1"))), `is in zone "b", but`, ""},
		"in a zone with no node":   {"a", volumesIn(in(csiKey, "z")), `is in zone "z", but`, ""},
		"on a node with no zone":   {"a", volumesIn(in(hostKey, "n1")), "is on a node that has no zone", ""},
		"on a host that is gone":   {"a", volumesIn(in(hostKey, "a9")), "", `no node can use the volume of claim "data-pv-0"`},
		"empty zone, same zone":    {"z", volumesIn(in(csiKey, "z")), "", "which has no node"},
		"empty zone, same region":  {"z", volumesIn(in(region, "r")), "", "which has no node"},
		"empty zone, unknown id":   {"z", volumesIn(in(idKey, "id-b", "id-z")), "", "which has no node"},
		"empty zone, another zone": {"z", volumesIn(in(hostKey, "b1")), `is in zone "b", but is pinned to zone "z"`, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, pinnedTo(test.pin), claimOf("pv-0"), claimOf(""), test.volumes[0],
				worker("a1", "a", withID, labelled(region, "r")), worker("b1", "b", withID, labelled(region, "r")), worker("n1", ""))
			response, pod := r.admit(t, mounting("data-pv-0", "data-", "not-made-yet"))
			refusal, warnings := "", strings.Join(response.Warnings, "; ")
			if !response.Allowed {
				refusal = response.Result.Message
			}
			if response.Allowed != (test.refusal == "") || !strings.Contains(refusal, test.refusal) ||
				(warnings == "") != (test.warning == "") || !strings.Contains(warnings, test.warning) || response.Allowed && pod.Spec.Affinity == nil {
				t.Errorf("got %q, warnings %q and affinity %v", refusal, warnings, pod.Spec.Affinity)
			}
		})
	}
}

func TestOnlyClaimsCostAPICalls(t *testing.T) {
	r := newRig(t, pinnedTo("a"), worker("a1", "a"), claimOf("pv-0"), volumesIn(nil)[0])
	r.admit(t, &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{
		{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
		{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}},
	}}})
	r.admit(t, mounting("data-pv-0", "data-pv-0"))
	if diff := cmp.Diff([]string{"get persistentvolumeclaims", "get persistentvolumes"}, r.calls()); diff != "" {
		t.Error(diff)
	}
}

func TestUnreadableVolumeCostsNeitherThePodNorItsPin(t *testing.T) {
	for _, resource := range []string{"persistentvolumeclaims", "persistentvolumes"} {
		r := newRig(t, pinnedTo("a"), worker("a1", "a"), claimOf("pv-0"))
		r.failing("get", resource, errors.New("etcd is slow"))
		response, pod := r.admit(t, mounting("data-pv-0"))
		if pod.Spec.Affinity == nil || len(response.Warnings) != 1 || !strings.Contains(response.Warnings[0], `claim "data-pv-0": etcd is slow`) {
			t.Errorf("%s: got warnings %q and affinity %v", resource, response.Warnings, pod.Spec.Affinity)
		}
	}
}

func TestVolumeInAnUnknownZoneHoldsPodsBack(t *testing.T) {
	r := newRig(t, auto(""), worker("a1", "a"), claimOf("pv-0"), volumesIn(in(hostKey, "gone"))[0])
	response, _ := r.admit(t, &corev1.Pod{})
	for _, want := range []string{"pv-0 is in no known zone", "put a zone in the annotation spokewatch.io/pinned-zone"} {
		if response.Allowed || !strings.Contains(response.Result.Message, want) {
			t.Errorf("got %v, want %q", response.Result, want)
		}
	}
	if slices.Contains(r.calls(), "patch namespaces") || len(r.recorder.Events) != 1 {
		t.Errorf("got calls %q and %d events", r.calls(), len(r.recorder.Events))
	}
}
