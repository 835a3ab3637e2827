// Package placement tests `spokewatch spoke` on a real API server, scheduler and controller manager.
//
// The tests share one cluster. Those that need nodes of their own call useNodes and run one after
// another; the others run in parallel afterwards, on six nodes in three zones. A control is the same
// workload in a namespace that has not opted in, for which the API server never calls the webhook.
package placement

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

const (
	zoneKey = corev1.LabelTopologyZone
	betaKey = corev1.LabelFailureDomainBetaZone
	hostKey = corev1.LabelHostname
	idKey   = "topology.k8s.aws/zone-id"
	hashKey = appsv1.DefaultDeploymentUniqueLabelKey
	auto    = wellknown.EnforceZoneAuto
)

var cluster *scheduling.Cluster

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// -rapid.seed, which is parsed later, and RAPID_SEED both override the fixed seed.
	if os.Getenv("RAPID_SEED") == "" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			return err
		}
	}
	ctx := context.Background()
	if cluster, err = scheduling.Start(ctx, 2, controlplane.HiveCRDs); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if err := cluster.SetNodes(ctx, threeZones()...); err != nil {
		return err
	}
	m.Run()
	return nil
}

func threeZones() []*corev1.Node { return scheduling.Workers("a", "b", "c") }

// useNodes gives a test that is not parallel nodes of its own.
func useNodes(t *testing.T, nodes ...*corev1.Node) {
	t.Helper()
	must(t, cluster.SetNodes(t.Context(), nodes...))
	t.Cleanup(func() { must(t, cluster.SetNodes(context.Background(), threeZones()...)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pin(zone string) map[string]string {
	return map[string]string{wellknown.LabelEnforceZone: zone}
}

func spreadMode(mode string) map[string]string {
	return map[string]string{wellknown.LabelZoneSpread: mode}
}

var namespaces atomic.Int32

func newNamespace(t *testing.T, labels map[string]string) string {
	t.Helper()
	name := fmt.Sprint("test-", namespaces.Add(1))
	must(t, cluster.CreateNamespace(t.Context(), name, labels))
	return name
}

func storedPin(t *testing.T, name string) string {
	t.Helper()
	var namespace corev1.Namespace
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: name}, &namespace))
	if label := namespace.Labels[wellknown.LabelEnforceZone]; label != auto {
		return label
	}
	return namespace.Annotations[wellknown.AnnotationPinnedZone]
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := cluster.Kubectl(t.Context(), args...)
	must(t, err)
	return output
}

// deploy creates a Deployment and returns its pods once all of them run.
func deploy(t *testing.T, deployment *appsv1.Deployment) []corev1.Pod {
	t.Helper()
	must(t, cluster.Client.Create(t.Context(), deployment))
	return settled(t, deployment)
}

func rollOut(t *testing.T, deployment *appsv1.Deployment) []corev1.Pod {
	t.Helper()
	must(t, cluster.StartRollout(t.Context(), deployment))
	return settled(t, deployment)
}

func settled(t *testing.T, deployment *appsv1.Deployment) []corev1.Pod {
	t.Helper()
	pods, err := cluster.WaitForRollout(t.Context(), deployment)
	must(t, err)
	return pods
}

// schedule creates a pod and returns the zone that the scheduler gives it.
func schedule(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	must(t, cluster.Client.Create(t.Context(), pod))
	must(t, cluster.WaitUntilScheduled(t.Context(), pod))
	return scheduling.ZoneOf(pod.Spec.NodeName)
}

func awaitEvent(t *testing.T, namespace, reason string) corev1.Event {
	t.Helper()
	event, err := cluster.WaitForEvent(t.Context(), namespace, reason)
	must(t, err)
	return event
}

func expectNoFailedScheduling(t *testing.T, namespace string) {
	t.Helper()
	events, err := cluster.Events(t.Context(), namespace, "FailedScheduling")
	must(t, err)
	for _, event := range events {
		t.Errorf("pod %s: FailedScheduling: %s", event.InvolvedObject.Name, event.Message)
	}
}

type warningList []string

func (w *warningList) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

// tryCreate creates a pod and returns the warnings that kubectl would print.
func tryCreate(t *testing.T, pod *corev1.Pod) ([]string, error) {
	t.Helper()
	var warnings warningList
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = &warnings
	c, err := client.New(config, client.Options{Mapper: cluster.Client.RESTMapper()})
	must(t, err)
	err = c.Create(t.Context(), pod)
	return warnings, err
}

func createForWarnings(t *testing.T, pod *corev1.Pod) []string {
	t.Helper()
	warnings, err := tryCreate(t, pod)
	must(t, err)
	return warnings
}

// evenOverZones requires the pods of "web" to differ by at most one between zones.
func evenOverZones(spec *corev1.PodSpec) {
	spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: scheduling.WebSelector(),
	})
}
