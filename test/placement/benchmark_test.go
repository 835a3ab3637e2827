package placement

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

// BenchmarkCrowdedNamespace reports a replica's peak memory while it admits 64 pods at once, in a
// namespace that has 1,000 pods and asks for a pin. They are dry runs, so each round chooses anew.
func BenchmarkCrowdedNamespace(b *testing.B) {
	own, err := scheduling.StartWithoutScheduler(b.Context(), 1)
	must(b, err)
	b.Cleanup(func() { must(b, own.Stop()) })
	for _, node := range threeZones() {
		must(b, own.Client.Create(b.Context(), node))
	}
	const namespace = "crowded"
	must(b, own.CreateNamespace(b.Context(), namespace, nil))
	atOnce := func(b *testing.B, count, width int, do func() error) {
		var calls errgroup.Group
		calls.SetLimit(width)
		for range count {
			calls.Go(do)
		}
		must(b, calls.Wait())
	}
	pod := scheduling.NewPod(namespace)
	for i := range 60 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a value of some ordinary length"})
	}
	atOnce(b, 1000, 8, func() error {
		running := pod.DeepCopy()
		running.Spec.NodeName = "b-1"
		return own.Client.Create(b.Context(), running)
	})
	_, err = own.Kubectl(b.Context(), "label", "namespace", namespace, wellknown.LabelEnforceZone+"=")
	must(b, err)

	measure := func(wantPinned bool) func(*testing.B) {
		return func(b *testing.B) {
			replica, err := own.Webhook.StartReplica(b.Context(), own.Webhook.CertDir)
			must(b, err)
			defer func() { must(b, replica.Stop()) }()
			idle := replica.PeakMiB()
			for b.Loop() {
				atOnce(b, 64, 64, func() error {
					response, err := replica.Review(b.Context(), pod)
					if err == nil && (!response.Allowed || (response.Patch != nil) != wantPinned) {
						err = fmt.Errorf("got %v and patch %s", response.Result, response.Patch)
					}
					return err
				})
			}
			b.ReportMetric(idle, "idle-MiB")
			b.ReportMetric(replica.PeakMiB(), "peak-MiB")
		}
	}
	b.Run("pods decide", measure(true))
	claimVolumes(b, own.Client, namespace, withAffinity(in(zoneKey, "a")), withAffinity(in(zoneKey, "b")))
	b.Run("volumes share no zone", measure(false))
}
