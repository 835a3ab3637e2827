package placement

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// The scheduler does not survive a restore, so this test has an API server of its own.
func TestWebhookFollowsARestoredEtcd(t *testing.T) {
	t.Parallel()
	own, err := scheduling.StartWithoutScheduler(t.Context(), 1)
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })

	// The webhook admits a pod that names the node only if it finds node and namespace in one zone.
	expectAdmitted := func(want bool) {
		t.Helper()
		pod := scheduling.NewPod("shop")
		pod.Spec.NodeName = "node"
		wait.Eventually(t, func() error {
			response, err := own.Webhook.Replicas[0].Review(t.Context(), pod)
			if err == nil && response.Allowed != want {
				err = fmt.Errorf("admitted: %t, want %t: %v", response.Allowed, want, response.Result)
			}
			return err
		})
	}
	node, namespace := scheduling.NewNode("node", "a"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: pin("a")}}
	relabel := func(object client.Object, key, value string) {
		t.Helper()
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, key, value)
		wait.Eventually(t, func() error {
			return own.Client.Patch(t.Context(), object, client.RawPatch(client.Merge.Type(), patch))
		})
	}
	must(t, own.Client.Create(t.Context(), node))
	must(t, own.Client.Create(t.Context(), namespace))
	must(t, own.CreateNamespace(t.Context(), "jobs", pin(auto)))
	restore, err := own.Backup()
	must(t, err)

	// These writes put the versions that the webhook has seen far into the restored server's future.
	for i := range 100 {
		relabel(node, zoneKey, fmt.Sprint("lost-", i))
	}
	relabel(namespace, wellknown.LabelEnforceZone, "lost")
	expectAdmitted(false)
	// This pin is chosen after the backup, so the restore takes it away, and it must be stored anew.
	expectStored := func(want string) {
		t.Helper()
		wait.Eventually(t, func() error {
			var jobs corev1.Namespace
			err := errors.Join(own.Client.Create(t.Context(), scheduling.NewPod("jobs")), own.Client.Get(t.Context(), client.ObjectKey{Name: "jobs"}, &jobs))
			if got := jobs.Annotations[wellknown.AnnotationPinnedZone]; err == nil && got != want {
				err = fmt.Errorf("the stored pin is %q, want %q", got, want)
			}
			return err
		})
	}
	relabel(node, zoneKey, "lost")
	expectAdmitted(true)
	expectStored("lost")
	relabel(namespace, wellknown.LabelEnforceZone, "lost-too")
	expectAdmitted(false)

	must(t, restore())
	expectAdmitted(true)
	expectStored("a")
	relabel(namespace, wellknown.LabelEnforceZone, "b")
	expectAdmitted(false)
	relabel(node, zoneKey, "b")
	expectAdmitted(true)
}
