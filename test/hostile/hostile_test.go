// Package hostile measures what bad Secrets and bad spokes cost the real binary, and a healthy
// cluster beside them. It has only a benchmark, which needs Linux.
package hostile

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// The bad inputs are endured for so many resyncs, in which time a stalled request is tried again.
// Any more would have to wait for the agent's ration of resyncs, and would time only that.
const (
	resyncs   = 3
	resyncGap = 5 * time.Second
)

var must = testbed.Must

// offender registers one bad cluster.
type offender func(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment)

func answering(resource simulator.Resource, fault simulator.RequestFault) offender {
	content := simulator.Encode(fixture.ThreeZone())
	return func(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment) {
		spoke := simulate(b, content)
		spoke.SetFault(resource, fault)
		must(b, hub.Register(b.Context(), cd, spoke.Kubeconfig()))
	}
}

func holding(content *simulator.Content) offender {
	return func(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment) {
		must(b, hub.Register(b.Context(), cd, simulate(b, content).Kubeconfig()))
	}
}

func withKubeconfig(text string) offender {
	return func(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment) {
		must(b, hub.Register(b.Context(), cd, []byte(text)))
	}
}

func withInstallConfig(text string) offender {
	return func(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment) {
		secret := fixture.KubeconfigSecret(cd.Namespace, cd.Name, nil)
		secret.Data = map[string][]byte{"install-config.yaml": []byte(text)}
		must(b, hub.Client.Create(b.Context(), secret))
		cd.Spec.Installed, cd.Spec.ClusterMetadata = false, nil
		cd.Spec.Provisioning = &hivev1.Provisioning{InstallConfigSecretRef: &corev1.LocalObjectReference{Name: secret.Name}}
		must(b, hub.Register(b.Context(), cd, nil))
	}
}

func simulate(b *testing.B, content *simulator.Content) *simulator.Spoke {
	spoke, err := simulator.Start(content)
	must(b, err)
	b.Cleanup(spoke.Stop)
	return spoke
}

func empties(count int) string { return "[" + strings.Repeat("{},", count-1) + "{}]" }

func listOf(items string) string {
	return `{"kind":"List","metadata":{"resourceVersion":"1"},"items":` + items + "}"
}

func BenchmarkBadInputs(b *testing.B) {
	hub, err := testbed.StartHub(b.Context())
	must(b, err)
	b.Cleanup(func() { must(b, hub.Stop()) })

	aliases := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]"
	unfinished := func(bytes int) simulator.RequestFault {
		return simulator.BodyThenStall(`{"items":[{"metadata":{"name":"` + strings.Repeat("x", bytes))
	}
	// The costliest object that is still read has just under the limit of 50,000 JSON values.
	dense := `{"metadata":{"name":"version"},"status":{"conditionalUpdates":` + empties(24_900) + "}}"
	for _, scenario := range []struct {
		name      string
		count     int
		offender  offender
		targetMiB float64
	}{
		{"none", 0, nil, 320},
		{"kubeconfig-aliases", 20, withKubeconfig(aliases), 320},
		{"kubeconfig-dense", 20, withKubeconfig("users: " + empties(24_900)), 320},
		{"install-config-aliases", 20, withInstallConfig(aliases), 320},
		{"empty-items", 20, answering(simulator.All, simulator.Body(listOf(empties(128<<10-8)))), 320},
		{"empty-nested", 20, answering(simulator.All, simulator.Body(listOf("["+dense+"]"))), 320},
		{"empty-events", 20, answering(simulator.ClusterVersions, simulator.OnWatch(simulator.Body(strings.Repeat(`{"type":"MODIFIED","object":`+dense+"}\n", 5)))), 320},
		{"2000-budgets-300-apis", 50, holding(simulator.Encode(fixture.Overwhelmed(2000, 300))), 320},
		{"stall-at-1.1MB", 5, answering(simulator.All, unfinished(1_100_000)), 320},
		{"stall-at-3MiB", 100, answering(simulator.All, unfinished(3<<20)), 640},
	} {
		b.Run(fmt.Sprintf("%s/clusters=%d", scenario.name, scenario.count), func(b *testing.B) {
			if peak := endure(b, hub, fmt.Sprintf("scenario-%d", time.Now().UnixNano()), scenario.count, scenario.offender); peak > scenario.targetMiB {
				b.Errorf("the agent took %.0f MiB, want at most %.0f", peak, scenario.targetMiB)
			}
		})
	}
}

// endure starts an agent on the offenders and on one large healthy cluster, which it resyncs.
func endure(b *testing.B, hub *testbed.Hub, namespace string, count int, offend offender) (peakMiB float64) {
	large := fixture.ThreeZone()
	for len(large.Nodes) < 500 {
		large.WithWorkers(fixture.ZoneA)
	}
	healthy := fixture.ClusterDeployment(namespace, "healthy")
	// So many updates make its ClusterVersion over 1 MB.
	must(b, hub.Register(b.Context(), healthy, simulate(b, simulator.Encode(large.RealSized(800))).Kubeconfig()))
	for i := range count {
		offend(b, hub, fixture.ClusterDeployment(namespace, fmt.Sprintf("bad-%d", i)))
	}
	agent, err := hub.StartAgent([]string{"--namespace", namespace, "--cluster-write-interval=0", "--write-qps=500"})
	must(b, err)
	defer agent.Kill()

	var slowest time.Duration
	for b.Loop() {
		for range resyncs {
			time.Sleep(resyncGap)
			slowest = max(slowest, resync(b, hub, healthy))
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.PID()))
	must(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	must(b, err)
	if b.Failed() {
		b.Logf("the peak was %.0f MiB", kibibytes/1024) // A benchmark that fails reports no metric.
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kibibytes/1024, "peak-MiB")
	b.ReportMetric(slowest.Seconds(), "slowest-resync-s")
	return kibibytes / 1024
}

func resync(b *testing.B, hub *testbed.Hub, cd *hivev1.ClusterDeployment) time.Duration {
	start := time.Now()
	token, before := fmt.Sprint(start.UnixNano()), cd.DeepCopy()
	cd.Annotations = map[string]string{wellknown.AnnotationResync: token}
	before.Annotations = nil
	must(b, hub.Client.Patch(b.Context(), cd, client.MergeFrom(before)))
	wait.Eventually(b, func() error {
		if err := hub.Client.Get(b.Context(), client.ObjectKeyFromObject(cd), cd); err != nil || cd.Annotations[wellknown.AnnotationResynced] != token {
			return errors.Join(errors.New("the resync has no answer"), err)
		}
		return nil
	})
	if state := cd.Labels[wellknown.LabelState]; state != "current" {
		b.Errorf("the healthy cluster is %s: %.400s", state, cd.Annotations[wellknown.AnnotationReport])
	}
	return time.Since(start)
}
