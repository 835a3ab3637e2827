package integration

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const highlyAvailable = configv1.HighlyAvailableTopologyMode

func TestZoneLabelsOfANewCluster(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	arbiter := fixture.NewSpoke(configv1.HighlyAvailableArbiterMode, "a", "b")
	arbiter.Nodes = append(arbiter.Nodes, fixture.Node("arbiter-0", "c", "arbiter"))
	beta := fixture.SingleNode("")
	beta.Nodes[0].Labels[corev1.LabelFailureDomainBetaZone] = "old"

	for i, test := range []struct {
		name    string
		objects *fixture.Spoke
		want    labels
	}{
		{"one zone", fixture.SingleZone("a").WithWorkers("b"),
			labels{"zone-state": "pinned", "pinned-zone": "a", "survives-zone-loss": "false", "zone/a": "quorum", "zone/b": "workers"}},
		{"two zones", fixture.NewSpoke(highlyAvailable, "a", "a", "b"),
			labels{"zone-state": "multi-zone", "survives-zone-loss": "false", "zone/a": "quorum", "zone/b": "control-plane"}},
		{"arbiter in a third zone", arbiter,
			labels{"zone-state": "multi-zone", "survives-zone-loss": "true", "zone/a": "control-plane", "zone/b": "control-plane", "zone/c": "control-plane"}},
		{"first node of three", fixture.NewSpoke(highlyAvailable, "a"),
			labels{"zone-state": "pending", "survives-zone-loss": "false", "zone/a": "quorum"}},
		{"one node without a zone", fixture.NewSpoke(highlyAvailable, "a", "a", ""), labels{"zone-state": "pending", "zone/a": "quorum"}},
		{"bare metal", fixture.TwoNode(), labels{"zone-state": "unzoned"}},
		{"Azure fault domains", fixture.NewSpoke(highlyAvailable, "0", "1", "2").OnPlatform(configv1.AzurePlatformType), labels{"zone-state": "unzoned"}},
		{"beta label", beta, labels{"zone-state": "pinned", "pinned-zone": "old", "survives-zone-loss": "false", "zone/old": "quorum"}},
		{"hosted", fixture.Hosted(), labels{"zone-state": "hosted", "zone/" + zoneA: "workers", "zone/" + zoneB: "workers"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			spoke.set(t, test.objects)
			cluster := scene.Add(fmt.Sprintf("c%d", i), spoke.AdminKubeconfig()).In(t)
			got := testbed.LabelsOf(cluster.Expect(labels{"state": "current"}).Labels)
			maps.DeleteFunc(got, func(key, _ string) bool { return !strings.Contains(key, "zone") })
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			must(t, hub.Client.Delete(t.Context(), cluster.Get()))
		})
	}
}

func TestPinSurvivesHibernationRestartAndWakingElsewhere(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.SingleZoneLabels(zoneA))
	cluster.ExpectEvent("ZonePinned", zoneA)

	asleep := testbed.SingleZoneLabels(zoneA).With(labels{"state": "hibernating"})
	cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	cluster.ExpectExactly(asleep)
	cluster.ExpectQuiet(2*time.Second, func() {
		must(t, agent.Stop())
		spoke.set(t, fixture.SingleZone(zoneB))
		scene.Agent()
	})
	cluster.ExpectExactly(asleep)

	cluster.SetPower(hivev1.ClusterPowerStateWaitingForNodes)
	drifted := testbed.SingleZoneLabels(zoneB).With(labels{"pinned-zone": zoneA, "zone-state": "drifted"})
	cluster.ExpectExactly(drifted)
	cluster.ExpectEvent("ZoneDrifted", zoneA)

	noNodes := fixture.SingleZone(zoneB)
	noNodes.Nodes = nil
	spoke.set(t, noNodes)
	cluster.Expect(labels{"pinned-zone": zoneA, "zone-state": "pinned", "zone/" + zoneB: "", "survives-zone-loss": ""})

	spoke.set(t, fixture.SingleZone(zoneB))
	cluster.ExpectExactly(drifted)
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, wellknown.LabelPinnedZone) })
	cluster.ExpectExactly(testbed.SingleZoneLabels(zoneB))

	spoke.set(t, fixture.NewSpoke(highlyAvailable, zoneA, zoneB, zoneB))
	cluster.Expect(labels{"pinned-zone": zoneB, "zone-state": "drifted", "zone/" + zoneA: "control-plane"})
	spoke.set(t, fixture.ThreeZone())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())
	cluster.ExpectEvent("ZonePinReleased", zoneB)
}

func TestPinningByHand(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent("--cluster-write-interval=0")
	// Each change of annotation forces a read, and those are rationed, so each story has its own cluster.
	add := func(name, request string) *testbed.Cluster {
		return scene.Add(name, spoke.AdminKubeconfig(), func(cd *hivev1.ClusterDeployment) { cd.Annotations[wellknown.AnnotationPinZone] = request })
	}

	held := add("held", zoneB)
	heldLabels := testbed.ThreeZoneLabels().With(labels{"pinned-zone": zoneB, "zone-state": "drifted"})
	held.ExpectExactly(heldLabels)
	held.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, wellknown.LabelPinnedZone) })
	held.ExpectExactly(heldLabels)
	held.Annotate(wellknown.AnnotationPinZone, "not a zone")
	held.ExpectEvent("InvalidPinZone", `"not a zone"`)
	held.ExpectExactly(heldLabels)
	if problem := held.Report().Zones.RequestProblem; !strings.Contains(problem, "not a zone") {
		t.Errorf("the report says %q", problem)
	}
	held.Unannotate(wellknown.AnnotationPinZone)
	held.ExpectExactly(testbed.ThreeZoneLabels())

	spoke.set(t, fixture.SingleZone(zoneA))
	off := add("off", wellknown.PinZoneNone)
	off.ExpectExactly(testbed.SingleZoneLabels(zoneA).With(labels{"pinned-zone": "", "zone-state": "disabled"}))
	off.Unannotate(wellknown.AnnotationPinZone)
	off.ExpectExactly(testbed.SingleZoneLabels(zoneA))

	// Asleep, a person's word counts at once, but the agent pins nothing from old facts.
	off.SetPower(hivev1.ClusterPowerStateHibernating)
	off.Expect(labels{"state": "hibernating"})
	off.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, wellknown.LabelPinnedZone) })
	off.Expect(labels{"pinned-zone": "", "zone-state": "pending"})
	off.Annotate(wellknown.AnnotationPinZone, zoneC)
	off.Expect(labels{"pinned-zone": zoneC, "zone-state": "drifted"})
	off.Unannotate(wellknown.AnnotationPinZone)
	off.Resync()
	off.Expect(labels{"pinned-zone": zoneC, "zone-state": "drifted"})
}
