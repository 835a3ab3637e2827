package watchdog_test

import (
	"fmt"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// This test has a hub of its own, since it takes all of it back in time.
func TestARestoredHubAndAnUndecodableCluster(t *testing.T) {
	wait.Slow(t, "waits for several periods of the watchdog")
	t.Parallel()
	hub, err := testbed.StartHub(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, hub.Stop()) })
	scene := hub.NewScene(t)
	odd := scene.Add("odd", nil).Key
	// The CRD accepts this duration, and Go cannot parse it.
	const patch = `{"spec":{"hibernateAfter":"9999999h"},"metadata":{"labels":{"spokewatch.io/state":"current"}}}`
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: odd.Namespace, Name: odd.Name}}
	object.SetGroupVersionKind(hivev1.SchemeGroupVersion.WithKind("ClusterDeployment"))
	must(t, hub.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
	before := scene.Add("before", nil, leftCurrent)
	restore, err := hub.Backup()
	must(t, err)
	watchdog, err := hub.StartWatchdog(t.Context(), "--stale-after=2s")
	must(t, err)
	t.Cleanup(watchdog.Kill)
	before.Expect(stale)

	must(t, restore())
	scene.Add("after", nil, leftCurrent).Expect(stale)
	before.Expect(stale)
	wait.Eventually(t, func() error {
		must(t, hub.Client.Get(t.Context(), odd, object))
		return testbed.LabelsOf(object.Labels).Check(stale)
	})
	scene.ExpectMetric(watchdog, `spokewatch_watchdog_stale{kind="ClusterDeployment"}`, 3)
}

func TestAKilledAgentsClustersGoStaleUntilItReturns(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	flags := electing("--mirror-managed-clusters")
	agent := scene.Agent(flags...)
	cluster := scene.Add(scene.Namespace, scene.Simulate(fixture.ThreeZone()).Kubeconfig())
	expectManaged := addManagedCluster(t, scene.Namespace, nil)
	facts := testbed.LabelsOf(cluster.Expect(current).Labels)
	expectManaged(facts)
	noSecret := scene.Add("no-secret", nil)
	noSecret.Expect(labels{"state": "misconfigured"})

	agent.Kill()
	cluster.ExpectExactly(facts.With(stale))
	expectManaged(facts.With(stale))
	if marked := cluster.ExpectReport(report.Stale, "NoAgent", "for 12s"); testbed.LabelsOf(marked.Labels()).Check(cluster.Labels()) != nil {
		t.Errorf("the report calls for %v, and the labels are %v", marked.Labels(), cluster.Labels())
	}
	must(t, noSecret.Labels().Check(labels{"state": "misconfigured"}))

	scene.Agent(flags...)
	cluster.ExpectExactly(facts)
	expectManaged(facts)
}

func TestAClusterThatLeavesEverySelector(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	scene.Agent(electing("--mirror-managed-clusters", "--selector=canary")...)
	kubeconfig := scene.Simulate(fixture.ThreeZone()).Kubeconfig()
	canary := func(cd *hivev1.ClusterDeployment) { cd.Labels["canary"] = "true" }
	leaves, stays := scene.Add(scene.Namespace, kubeconfig, canary), scene.Add("stays", kubeconfig, canary)
	expectManaged := addManagedCluster(t, scene.Namespace, nil)
	expectManaged(current)
	leaves.Expect(current)
	stays.Expect(current)

	leaves.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, "canary") })
	leaves.Expect(stale)
	expectManaged(stale)
	if strings.Contains(watchdog.Output(), stays.Key.String()) {
		t.Error("the watchdog wrote to the cluster that stayed")
	}
}

func TestARefusalDoesNotHoldBackTheManagedCluster(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	cluster := scene.Add(scene.Namespace, nil)
	stop, err := hub.Reject(t.Context(), testbed.WatchdogAccount, scene.Namespace, func(string) bool { return true })
	must(t, err)
	t.Cleanup(stop)
	// By now the webhook is in force.
	awaitAFullPeriod(t)
	cluster.Edit(leftCurrent)
	addManagedCluster(t, scene.Namespace, map[string]string{wellknown.LabelState: "current"})(stale)
	wait.Eventually(t, func() error {
		if scene.Metrics(watchdog)[`spokewatch_watchdog_writes_total{kind="ClusterDeployment",result="error"}`] == 0 || !strings.Contains(watchdog.Output(), "this cluster is frozen") {
			return fmt.Errorf("the refusal of %s is not in the metrics and the log", cluster.Key)
		}
		return nil
	})
	must(t, cluster.Labels().Check(current))
}

func TestAManagedClusterWhoseClusterDeploymentIsGone(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	// A namesake in another namespace has an agent, and is another cluster.
	scene.Agent(electing()...)
	scene.Add("orphan", nil)
	addManagedCluster(t, "orphan", map[string]string{wellknown.LabelState: "current", wellknown.LabelUpgradeable: "true"})(stale.With(labels{"upgradeable": "true"}))
}

func TestNoWriteWhileAgentsHandOver(t *testing.T) {
	wait.Slow(t, "waits for Leases to expire")
	t.Parallel()
	for name, test := range map[string]struct {
		flags []string
		// next has the flags of each agent that follows the first.
		next   [][]string
		killed bool
	}{
		"a failover":                        {next: [][]string{nil}, killed: true},
		"a rolling update":                  {next: [][]string{nil}},
		"a change of shard count":           {next: [][]string{{"--shard=0/2"}, {"--shard=1/2"}}},
		"an agent with a selector, at rest": {flags: []string{"--selector=!ignored"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scene := hub.NewScene(t)
			first := scene.Agent(electing(test.flags...)...)
			kubeconfig := scene.Simulate(fixture.ThreeZone()).Kubeconfig()
			var clusters []*testbed.Cluster
			for i := range 4 {
				clusters = append(clusters, scene.Add(fmt.Sprint("c", i), kubeconfig))
				clusters[i].Expect(current)
			}
			for _, flags := range test.next {
				scene.Agent(electing(flags...)...)
			}
			if test.killed {
				first.Kill()
			} else if len(test.next) > 0 {
				must(t, first.Stop())
			}
			// An answer shows that the successor is at work.
			for _, cluster := range clusters {
				cluster.Resync()
			}
			awaitAFullPeriod(t)
			awaitAFullPeriod(t)
			expectUntouched(t, scene)
		})
	}
}

func TestAMissingPermissionStopsItAtStartUp(t *testing.T) {
	t.Parallel()
	_, err := hub.StartWatchdog(t.Context(), "--lease-namespace=default")
	if err == nil || !strings.Contains(err.Error(), "lacks a permission that the manifests in config/ grant: listing the Leases in namespace default") {
		t.Errorf("got %v", err)
	}
}
