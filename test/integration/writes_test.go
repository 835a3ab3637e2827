package integration

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestOneWriteOnAColdStartAndNoneOnARestart(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA).Blocked("AdminAckRequired", "b\na"))
	kubeconfig := spoke.AdminKubeconfig()
	nowhere := []byte(strings.Replace(string(kubeconfig), strings.TrimSuffix(spoke.Config.Host, "/"), "https://127.0.0.1:1", 1))
	clusters := map[string]*testbed.Cluster{
		"current":       scene.Add("current", kubeconfig, func(cd *hivev1.ClusterDeployment) { cd.Labels["hive.openshift.io/version"] = "Hives" }),
		"unreachable":   scene.Add("unreachable", nowhere),
		"misconfigured": scene.Add("misconfigured", nil),
		"installing":    scene.Add("installing", nil, installingFrom("missing")),
	}
	original := clusters["current"].Get()
	agent := scene.Agent()
	versions := map[string]string{}
	for state, cluster := range clusters {
		versions[state] = cluster.Expect(labels{"state": state}).ResourceVersion
	}

	must(t, agent.Stop())
	scene.ExpectMetric(scene.Agent(), "spokewatch_connections", 1)
	time.Sleep(4 * time.Second) // Past the grace, when the unreachable cluster is judged again.
	scene.CatchUp()
	for state, cluster := range clusters {
		if writes, version := cluster.Writes(), cluster.Get().ResourceVersion; writes != 1 || version != versions[state] {
			t.Errorf("%s: %d writes and version %s, want 1 and %s", state, writes, version, versions[state])
		}
	}
	now := clusters["current"].Get()
	if now.Generation != original.Generation || !cmp.Equal(now.Status, original.Status) || now.Labels["hive.openshift.io/version"] != "Hives" || len(now.Finalizers) > 0 {
		t.Errorf("more than the agent's own metadata changed:\n%s", cmp.Diff(original, now))
	}
}

func TestEditedKeysArePutRightEvenAsleepAfterARestart(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA).Blocked("AdminAckRequired", "Ack first."))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	want := testbed.SingleZoneLabels(zoneA).With(testbed.BlockedLabels("AdminAckRequired"))
	tamper := func(cd *hivev1.ClusterDeployment) {
		delete(cd.Labels, hiveKey)
		delete(cd.Labels, wellknown.LabelState)
		delete(cd.Annotations, hiveKey)
		cd.Labels[wellknown.LabelUpgradeable], cd.Labels[wellknown.LabelEtcdUnsafeOverride] = "true", "true"
		cd.Labels[wellknown.Prefix+"invented"], cd.Labels[wellknown.ZoneLabelPrefix+"nowhere"] = "x", "workers"
	}
	cluster.ExpectExactly(want)
	cluster.Edit(tamper)
	cluster.ExpectExactly(want)
	cluster.ExpectEvent("LabelsRestored", "spokewatch.io/invented-")

	cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	want["state"] = "hibernating"
	stored := cluster.ExpectExactly(want).Annotations[wellknown.AnnotationReport]
	must(t, agent.Stop())
	cluster.Edit(tamper)
	scene.Agent()
	cluster.ExpectExactly(want)
	cluster.ExpectAnnotation(hiveKey, "Ack first.")

	cluster.Annotate(wellknown.AnnotationReport, strings.Replace(stored, "4.18.9", "9.9.9", 1))
	cluster.ExpectAnnotation(wellknown.AnnotationReport, stored)
	cluster.ExpectExactly(want)
}

func TestLabelsOutliveTheLossOfTheReport(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA).Blocked("AdminAckRequired", "text"))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	want := testbed.SingleZoneLabels(zoneA).With(testbed.BlockedLabels("AdminAckRequired"))
	cluster.ExpectExactly(want)
	must(t, agent.Stop())

	cluster.Annotate(wellknown.AnnotationReport, `{"schema": 1, "state": `)
	cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	scene.Agent()
	cluster.ExpectExactly(want.With(labels{"state": "hibernating"}))

	spoke.set(t, fixture.SingleZone(zoneA))
	cluster.SetPower(hivev1.ClusterPowerStateRunning)
	cluster.ExpectExactly(testbed.SingleZoneLabels(zoneA))
}

func TestDeletedClusterIsDisconnectedAndItsSuccessorInheritsNothing(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig(), func(cd *hivev1.ClusterDeployment) { cd.Finalizers = []string{"example.com/deprovision"} })
	cluster.ExpectExactly(testbed.SingleZoneLabels(zoneA))

	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	cluster.Expect(labels{"state": "deleting", "upgradeable": "true", "upgrade-ready": "unknown", "pinned-zone": zoneA})
	cluster.ExpectQuiet(time.Second, func() {
		scene.ExpectMetric(agent, "spokewatch_connections", 0)
		spoke.set(t, fixture.SingleZone(zoneB).Blocked("TooLate", "text"))
		cluster.Annotate(wellknown.AnnotationResync, "ignored")
	})
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Finalizers = nil })
	scene.Add("c", nil, func(cd *hivev1.ClusterDeployment) { cd.Annotations[wellknown.HiveFakeCluster] = "true" }).ExpectExactly(labels{"state": "fake"})
}

func TestDryRunLogsEachDiffOnceAndWritesNothing(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA))
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	before := cluster.Get()
	agent := scene.Agent("--dry-run", "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace)
	awaitLog := func(text string) {
		t.Helper()
		wait.Eventually(t, func() error {
			if !strings.Contains(agent.Output(), text) {
				return fmt.Errorf("the log lacks %q", text)
			}
			return nil
		})
	}
	awaitLog("spokewatch.io/pinned-zone=" + zoneA)
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Labels["unrelated"] = "change" })
	must(t, fixture.Put(t.Context(), spoke.Client, fixture.ThreeZone().Blocked("Shown", "\x1b[2J").Version))
	awaitLog("spokewatch.io/upgrade-blocker=Shown")

	if diffs := strings.Count(agent.Output(), "would patch"); diffs != 2 || strings.Contains(agent.Output(), "\x1b") {
		t.Errorf("%d diffs, want 2 and no escape character", diffs)
	}
	if after := cluster.Get(); cluster.SettledWrites() > 0 || len(cluster.Events()) > 0 || !maps.Equal(before.Annotations, after.Annotations) {
		t.Errorf("a dry run wrote: %s", cmp.Diff(before, after))
	}
	if strings.Contains(agent.Output(), "leader lease") {
		t.Error("a dry run asked for the Lease")
	}
}
