package placement

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type requirement = corev1.NodeSelectorRequirement

func in(key string, values ...string) requirement {
	return requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// withAffinity and withLabel return the parts of a volume that say where it is.
func withAffinity(requirements ...requirement) corev1.PersistentVolume {
	return corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}},
	}}}}
}

func withLabel(key, value string) corev1.PersistentVolume {
	return corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}
}

// claimVolumes creates a volume for each place and a claim of it, and returns them as a pod's volumes.
func claimVolumes(t testing.TB, c client.Client, namespace string, places ...corev1.PersistentVolume) (volumes []corev1.Volume) {
	t.Helper()
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	for i, place := range places {
		name := fmt.Sprint(namespace, "-data-", i)
		volume := place.DeepCopy()
		volume.Name, volume.Spec.Capacity, volume.Spec.AccessModes, volume.Spec.StorageClassName = name, size, modes, name
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: name}
		must(t, c.Create(t.Context(), volume))
		must(t, c.Create(t.Context(), &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec: corev1.PersistentVolumeClaimSpec{
				VolumeName: name, AccessModes: modes, StorageClassName: &name, Resources: corev1.VolumeResourceRequirements{Requests: size},
			},
		}))
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
	}
	return volumes
}

func awaitBound(t *testing.T, namespace string) {
	t.Helper()
	wait.Eventually(t, func() error {
		var claims corev1.PersistentVolumeClaimList
		err := cluster.Client.List(t.Context(), &claims, client.InNamespace(namespace))
		for _, claim := range claims.Items {
			if claim.Status.Phase != corev1.ClaimBound {
				return fmt.Errorf("claim %s is %s", claim.Name, claim.Status.Phase)
			}
		}
		return err
	})
}

func bindVolumes(t *testing.T, namespace string, places ...corev1.PersistentVolume) []corev1.Volume {
	t.Helper()
	volumes := claimVolumes(t, cluster.Client, namespace, places...)
	awaitBound(t, namespace)
	return volumes
}

func podMounting(namespace string, volumes []corev1.Volume) *corev1.Pod {
	pod := scheduling.NewPod(namespace)
	pod.Spec.Volumes = volumes
	return pod
}

func TestVolumesDecideTheZone(t *testing.T) {
	t.Parallel()
	type places = []corev1.PersistentVolume
	tests := map[string]struct {
		places places
		want   string
	}{
		"a zone":          {places{withAffinity(in(zoneKey, "c"))}, "c"},
		"a CSI key":       {places{withAffinity(in(scheduling.CSIZoneKey, "b"))}, "b"},
		"several zones":   {places{withAffinity(in(zoneKey, "a", "c")), withAffinity(in(zoneKey, "b", "c"))}, "c"},
		"a host":          {places{withAffinity(in(hostKey, "b-2"))}, "b"},
		"a label":         {places{withLabel(zoneKey, "c")}, "c"},
		"a beta label":    {places{withLabel(betaKey, "c")}, "c"},
		"regional labels": {places{withLabel(zoneKey, "a__b"), withLabel(betaKey, "b__c")}, "b"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			namespace := newNamespace(t, nil)
			volumes := bindVolumes(t, namespace, test.places...)
			// The control: before the opt-in, a pod that mounts nothing may run away from the volumes.
			// It also shows that volumes count for more than where pods run.
			stray := scheduling.NewPod(namespace)
			stray.Spec.NodeSelector = map[string]string{zoneKey: "a"}
			schedule(t, stray)

			optIn(t, namespace)
			for _, pod := range []*corev1.Pod{scheduling.NewPod(namespace), podMounting(namespace, volumes)} {
				if zone := schedule(t, pod); zone != test.want || storedPin(t, namespace) != test.want {
					t.Errorf("the pod is in zone %s and the pin is %s, want %s", zone, storedPin(t, namespace), test.want)
				}
			}
		})
	}
}

func TestVolumesWithNoCommonZonePinNothing(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t, pin(""))
	bindVolumes(t, namespace, withAffinity(in(zoneKey, "a")), withAffinity(in(hostKey, "c-1")))
	expectUnpinned(t, namespace, fmt.Sprintf("its volumes share no zone: %[1]s-data-0 is in a, %[1]s-data-1 is in c", namespace))
}

func TestPodWhoseVolumeIsInAnotherZoneIsRefused(t *testing.T) {
	t.Parallel()
	for _, place := range []corev1.PersistentVolume{withAffinity(in(scheduling.CSIZoneKey, "b")), withLabel(betaKey, "b")} {
		like := scheduling.NewDeployment(newNamespace(t, pin("a")), 1)
		like.Spec.Template.Spec.Volumes = bindVolumes(t, like.Namespace, place)
		must(t, cluster.Client.Create(t.Context(), &appsv1.StatefulSet{
			ObjectMeta: like.ObjectMeta,
			Spec:       appsv1.StatefulSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template},
		}))
		want := fmt.Sprintf(`claim "%s-data-0", whose volume is in zone "b", but is pinned to zone "a"`, like.Namespace)
		if event := awaitEvent(t, like.Namespace, "FailedCreate"); !strings.Contains(event.Message, want) {
			t.Errorf("the Event says %q", event.Message)
		}
		kubectl(t, "label", "--overwrite", "namespace", like.Namespace, wellknown.LabelEnforceZone+"=b")
		expectZones(t, map[string]int{"b": 1}, awaitPods(t, like.Namespace, 1))
	}
}

func TestVolumeInAZoneThatHasLostItsNodes(t *testing.T) {
	useNodes(t, scheduling.Workers("a", "b")...)
	var pods []*corev1.Pod
	for _, place := range []corev1.PersistentVolume{withAffinity(in(zoneKey, "c")), withAffinity(in(scheduling.CSIZoneKey, "c")), withLabel(betaKey, "c")} {
		namespace := newNamespace(t, pin(auto))
		volumes := bindVolumes(t, namespace, place)
		for _, pod := range []*corev1.Pod{scheduling.NewPod(namespace), podMounting(namespace, volumes)} {
			if warnings := createForWarnings(t, pod); len(warnings) != 1 || !strings.Contains(warnings[0], `zone "c", which has no node`) {
				t.Errorf("got warnings %q", warnings)
			}
			pods = append(pods, pod)
		}
	}
	// A host's name does not tell its zone.
	local := newNamespace(t, pin(auto))
	bindVolumes(t, local, withAffinity(in(hostKey, "c-1")))
	if _, err := tryCreate(t, scheduling.NewPod(local)); err == nil || !strings.Contains(err.Error(), local+"-data-0 is in no known zone") {
		t.Errorf("got %v", err)
	}

	must(t, cluster.SetNodes(t.Context(), threeZones()...))
	pods = append(pods, scheduling.NewPod(local))
	must(t, cluster.Client.Create(t.Context(), pods[len(pods)-1]))
	for _, pod := range pods {
		must(t, cluster.WaitUntilScheduled(t.Context(), pod))
		if zone := scheduling.ZoneOf(pod.Spec.NodeName); zone != "c" || storedPin(t, pod.Namespace) != "c" {
			t.Errorf("a pod of %s is in zone %s, and the pin is %s", pod.Namespace, zone, storedPin(t, pod.Namespace))
		}
	}
}
