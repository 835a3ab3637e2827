package credentials_test

import (
	"fmt"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestImportedAndHostedClustersOnAHubWithNoHive(t *testing.T) {
	t.Parallel()
	own := startHub(t, "hub-managed-clusters", controlplane.OCMCRDs)
	standalone, hosting := startTokenSpoke(t, fixture.SingleZone(fixture.ZoneA)), startTokenSpoke(t, fixture.Hosted())
	imported := addManaged(t, own, "imported", standalone.address)
	putSecret(t, own, "imported", standalone.secret())
	// This one's authority is in the ManagedCluster alone.
	hosted := addManaged(t, own, "hosted", hosting.address, func(m *clusterv1.ManagedCluster) {
		m.Spec.ManagedClusterClientConfigs[0].CABundle = hosting.Config.CAData
	})
	putSecret(t, own, "hosted", map[string][]byte{"token": []byte(hosting.token), "ca.crt": standalone.Config.CAData})
	foreign := addManaged(t, own, "eks", standalone.address, func(m *clusterv1.ManagedCluster) { m.Labels["vendor"] = "EKS" })
	putSecret(t, own, "eks", standalone.secret())
	run(t, own, "status -A", 0, "not covered: 2 ManagedClusters")

	var shards []*testbed.Agent
	for shard := range 2 {
		shards = append(shards, startAgent(t, own, append([]string{fmt.Sprintf("--shard=%d/2", shard),
			"--leader-elect", "--leader-election-namespace", testbed.AgentNamespace}, overlayFlags...)...))
	}
	facts := testbed.SingleZoneLabels(fixture.ZoneA)
	imported.expectExactly(facts)
	hosted.expect(labels{"state": "current", "topology": "External", "upgrade-ready": "true", "replace-ready": "false"})
	scene := own.NewScene(t)
	wait.Eventually(t, func() error {
		const series = `spokewatch_clusters{state="current"}`
		if owned := scene.Metrics(shards[0])[series] + scene.Metrics(shards[1])[series]; owned != 2 {
			return fmt.Errorf("the shards own %v clusters between them, want 2", owned)
		}
		return nil
	})

	for command, want := range map[string]string{
		"status -A": "hosted", "status imported -n imported": "4.18.9", "upgrades -A": "4.19.3", "updates -A": "", "zones -A": fixture.ZoneB,
		"zone -A " + fixture.ZoneA: "loses-quorum", "resync -A": "imported", "check imported -n imported": "", "enroll -A": "2 skipped",
	} {
		run(t, own, command, 0, want)
	}
	must(t, fixture.SingleZone(fixture.ZoneA).Blocked("Because", "It says so.").Apply(t.Context(), standalone.Client))
	imported.expect(labels{"upgradeable": "false", "upgrade-ready": "false"})
	imported.expectEvent("UpgradeBlocked")
	run(t, own, "blockers -A", 0, "Because")
	run(t, own, "check imported -n imported", 3)
	imported.edit(func(m *clusterv1.ManagedCluster) { m.Annotations[wellknown.AnnotationPinZone] = wellknown.PinZoneNone })
	imported.expect(labels{"pinned-zone": ""})

	watchdog, err := own.StartWatchdog(t.Context(), "--stale-after=2s")
	must(t, err)
	t.Cleanup(watchdog.Kill)
	for _, agent := range shards {
		must(t, agent.Stop())
	}
	hosted.expectState(report.Stale, "No hub agent")
	hosted.expect(labels{"topology": "External", "upgrade-ready": "unknown"})
	imported.expectState(report.Stale, "No hub agent")
	if object := foreign.get(); len(object.Labels)+len(object.Annotations) != 1 {
		t.Errorf("another vendor's cluster has %v and %v", object.Labels, object.Annotations)
	}
	run(t, own, "cleanup -A --pins", 0, "Cleaned 2 objects")
	hosted.expectExactly(labels{})
}

func TestAClusterGainsAndLosesItsClusterDeployment(t *testing.T) {
	t.Parallel()
	scene, spoke := hub.NewScene(t), startTokenSpoke(t, fixture.SingleZone(fixture.ZoneA))
	name := scene.Namespace
	cluster := addManaged(t, hub, name, spoke.address)
	putSecret(t, hub, name, spoke.secret())
	scene.Agent(overlayFlags...)
	cluster.expectExactly(testbed.SingleZoneLabels(fixture.ZoneA))
	// Once the nodes have left the zone, the pin cannot be worked out again, only kept.
	must(t, fixture.SingleZone(fixture.ZoneB).Apply(t.Context(), spoke.Client))
	run(t, hub, "resync -n "+name, 0)
	cluster.expect(labels{"state": "current", "pinned-zone": fixture.ZoneA, "zone-state": "drifted", "zone/" + fixture.ZoneA: ""})
	facts := testbed.LabelsOf(cluster.get().Labels)

	// A ClusterDeployment with no address cannot be read, so its facts can only have been handed over.
	cluster.edit(func(m *clusterv1.ManagedCluster) { m.Spec.ManagedClusterClientConfigs = nil })
	deployment := scene.Add(name, nil)
	deployment.ExpectReport(report.Misconfigured, "NoAddress", "status.apiURL")
	deployment.ExpectExactly(facts.With(labels{"state": "misconfigured"}))
	cluster.expectExactly(facts.With(labels{"state": "misconfigured"}))
	deployment.EditStatus(func(status *hivev1.ClusterDeploymentStatus) { status.APIURL = spoke.Config.Host })
	deployment.ExpectExactly(facts)
	cluster.expectExactly(facts)
	run(t, hub, "resync -n "+name, 0)
	if output := run(t, hub, "status --no-headers -n "+name, 0); strings.Count(output, "4.18.9") != 1 {
		t.Errorf("the cluster is not listed once:\n%s", output)
	}

	// Likewise on the way back.
	must(t, hub.Client.Delete(t.Context(), deployment.Get()))
	cluster.expectState(report.Misconfigured, "managedClusterClientConfigs")
	cluster.expectExactly(facts.With(labels{"state": "misconfigured"}))
	cluster.edit(spoke.address)
	cluster.expectExactly(facts)
	run(t, hub, "resync -n "+name, 0)
}
