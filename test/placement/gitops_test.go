package placement

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

// applyNamespace applies a Namespace as it would stand in Git.
func applyNamespace(t *testing.T, name, enforceZone string, flags ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "namespace.yaml")
	manifest := fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: %q}}}", name, wellknown.LabelEnforceZone, enforceZone)
	must(t, os.WriteFile(path, []byte("---\n"+manifest), 0o600))
	kubectl(t, append([]string{"apply", "-f", path}, flags...)...)
}

// firstZone runs a pod and removes it again, so that only the stored pin remembers its zone.
func firstZone(t *testing.T, namespace string) string {
	t.Helper()
	pod := scheduling.NewPod(namespace)
	zone := schedule(t, pod)
	must(t, cluster.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	return zone
}

// drawElsewhere gives the namespace a volume in another zone, where a fresh choice would have to go.
func drawElsewhere(t *testing.T, namespace, zone string) (other string) {
	t.Helper()
	other = map[string]string{"a": "b", "b": "c", "c": "a"}[zone]
	bindVolumes(t, namespace, withAffinity(in(zoneKey, other)))
	return other
}

func TestApplyingANamespaceAgainKeepsItsZone(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--server-side", "--force-conflicts"}} {
		name := fmt.Sprint("git-", namespaces.Add(1))
		applyNamespace(t, name, auto, flags...)
		zone := firstZone(t, name)
		other := drawElsewhere(t, name, zone)

		applyNamespace(t, name, auto, flags...)
		var namespace corev1.Namespace
		must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: name}, &namespace))
		if got := firstZone(t, name); got != zone || namespace.Labels[wellknown.LabelEnforceZone] != auto || namespace.Annotations[wellknown.AnnotationPinnedZone] != zone {
			t.Errorf("%v: the zone went from %s to %s, with labels %v and annotations %v", flags, zone, got, namespace.Labels, namespace.Annotations)
		}

		kubectl(t, "annotate", "namespace", name, wellknown.AnnotationPinnedZone+"-")
		awaitPinInReplicas(t, name, other)
		if got := firstZone(t, name); got != other || storedPin(t, name) != other {
			t.Errorf("%v: a fresh choice gave %s and stored %s, want %s", flags, got, storedPin(t, name), other)
		}
	}
}

func TestMovingFromTheEmptyValueToAutoKeepsThePin(t *testing.T) {
	t.Parallel()
	name := fmt.Sprint("git-", namespaces.Add(1))
	applyNamespace(t, name, "")
	zone := firstZone(t, name)
	drawElsewhere(t, name, zone)

	kubectl(t, "annotate", "--overwrite", "namespace", name, wellknown.AnnotationPinnedZone+"="+storedPin(t, name))
	applyNamespace(t, name, auto)
	if got := firstZone(t, name); got != zone || storedPin(t, name) != zone {
		t.Errorf("the zone went from %s to %s, and the pin is %s", zone, got, storedPin(t, name))
	}
}
