package placement

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type requirement = corev1.NodeSelectorRequirement

func in(key string, values ...string) requirement {
	return requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// bindVolumes gives the namespace a bound claim for each node affinity, and returns them as a pod's volumes.
func bindVolumes(t *testing.T, namespace string, affinities ...requirement) (volumes []corev1.Volume) {
	t.Helper()
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	for i, affinity := range affinities {
		name := fmt.Sprint(namespace, "-data-", i)
		must(t, cluster.Client.Create(t.Context(), &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeSpec{
				Capacity:               size,
				AccessModes:            modes,
				StorageClassName:       name,
				PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []requirement{affinity}}},
				}},
			},
		}))
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, StorageClassName: &name, Resources: corev1.VolumeResourceRequirements{Requests: size}},
		}
		must(t, cluster.Client.Create(t.Context(), claim))
		wait.Eventually(t, func() error {
			if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim); err != nil || claim.Status.Phase == corev1.ClaimBound {
				return err
			}
			return fmt.Errorf("claim %s is %s", name, claim.Status.Phase)
		})
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
	}
	return volumes
}

func TestVolumesDecideTheZone(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		affinities []requirement
		want       string
	}{
		"a zone":        {[]requirement{in(zoneKey, "c")}, "c"},
		"a CSI key":     {[]requirement{in(scheduling.CSIZoneKey, "b")}, "b"},
		"several zones": {[]requirement{in(zoneKey, "a", "c"), in(zoneKey, "b", "c")}, "c"},
		"a host":        {[]requirement{in(hostKey, "b-2")}, "b"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			namespace := newNamespace(t, nil)
			volumes := bindVolumes(t, namespace, test.affinities...)
			// The control: before the opt-in, a pod that mounts nothing may run away from the volumes.
			// It also shows that volumes count for more than where pods run.
			stray := scheduling.NewPod(namespace)
			stray.Spec.NodeSelector = map[string]string{zoneKey: "a"}
			schedule(t, stray)

			optIn(t, namespace)
			mounting := scheduling.NewPod(namespace)
			mounting.Spec.Volumes = volumes
			for _, pod := range []*corev1.Pod{scheduling.NewPod(namespace), mounting} {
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
	bindVolumes(t, namespace, in(zoneKey, "a"), in(hostKey, "c-1"))
	expectUnpinned(t, namespace, fmt.Sprintf("its volumes share no zone: %[1]s-data-0 is in a, %[1]s-data-1 is in c", namespace))
}
