package integration

import (
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestUndialledStatesInOrderOfPrecedence(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	agent := scene.Agent()
	cluster := scene.Add("c", nil, func(cd *hivev1.ClusterDeployment) {
		cd.Annotations[wellknown.HiveReconcilePause], cd.Annotations[wellknown.HiveFakeCluster] = "1", "True"
		cd.Spec.Installed, cd.Spec.ClusterMetadata, cd.Spec.PowerState = false, nil, hivev1.ClusterPowerStateHibernating
	})
	cluster.SetPower(hivev1.ClusterPowerStateStopping)

	cluster.ExpectExactly(labels{"state": "paused"})
	cluster.Annotate(wellknown.HiveReconcilePause, "not a boolean")
	cluster.ExpectExactly(labels{"state": "fake"})
	cluster.Annotate(wellknown.HiveFakeCluster, "false")
	cluster.ExpectExactly(labels{"state": "installing"})
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = true })
	cluster.ExpectExactly(labels{"state": "hibernating"})
	cluster.SetPower(hivev1.ClusterPowerStateFailedToStop)
	cluster.ExpectReport(report.Misconfigured, "NoClusterMetadata", "clusterMetadata")
	cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		cd.Spec.ClusterMetadata = fixture.ClusterDeployment(cd.Namespace, cd.Name).Spec.ClusterMetadata
	})
	cluster.ExpectReport(report.Misconfigured, "SecretMissing", "c-admin-kubeconfig")
	cluster.SetKubeconfig([]byte{})
	cluster.ExpectReport(report.Misconfigured, "KubeconfigMissing", "key kubeconfig")
	cluster.SetKubeconfig([]byte("token: " + testbed.Canary + "\n  : ["))
	cluster.ExpectReport(report.Misconfigured, "KubeconfigInvalid", "cannot be parsed")
	cluster.Report()
	if dials := scene.Metrics(agent)["spokewatch_dials_total"]; dials != 0 {
		t.Errorf("%v dials, want none", dials)
	}

	// spec.powerState still says Hibernating, which does not count.
	cluster.SetKubeconfig(spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())
	cluster.ExpectEvent("StateChanged", "misconfigured")
	cluster.ExpectEvent("StateChanged", "current")
}

func TestPauseFreezesEverythingButTheStateAndTheEcho(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	cluster.Annotate(wellknown.HiveReconcilePause, "true")
	paused := testbed.ThreeZoneLabels().With(labels{"state": "paused"})
	cluster.ExpectExactly(paused)
	scene.ExpectMetric(agent, "spokewatch_connections", 0)
	cluster.ExpectQuiet(time.Second, func() {
		spoke.set(t, fixture.ThreeZone().Blocked("Later", "text"))
		cluster.Edit(func(cd *hivev1.ClusterDeployment) {
			cd.Labels[wellknown.LabelVersion], cd.Annotations[wellknown.AnnotationPinZone] = "edited", zoneA
			delete(cd.Annotations, hiveKey)
		})
	})
	cluster.Resync()
	cluster.ExpectExactly(paused.With(labels{"version": "edited"}))

	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Annotations = nil })
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(testbed.BlockedLabels("Later")))
}

func TestRealRefusalsKeepTheFacts(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent("--refresh-interval=2s")
	ctx := t.Context()
	kubeconfig, role, account := spoke.limitedUser(t, scene.Namespace, mayRead("", "nodes", "namespaces"),
		mayRead("config.openshift.io", "clusterversions", "infrastructures", "clusteroperators"), mayRead("", "configmaps"), mayRead("policy", "poddisruptionbudgets"),
		mayRead("machineconfiguration.openshift.io", "machineconfigpools"), mayRead("apiserver.openshift.io", "apirequestcounts"),
		mayRead("coordination.k8s.io", "leases"), mayRead("route.openshift.io", "routes"), mayRead("operator.openshift.io", "kubeapiservers"))
	cluster := scene.Add("c", kubeconfig)
	cluster.ExpectReport(report.Partial, "Forbidden", "Etcd cannot be followed")
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(labels{"state": "partial", "topology": "", "etcd-scaling-strategy": "", "etcd-safe-to-scale": ""}))

	role.Rules = append(role.Rules, mayRead("operator.openshift.io", "etcds"))
	must(t, spoke.Client.Update(ctx, role))
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	must(t, spoke.Client.Delete(ctx, fixture.ThreeZone().Version))
	cluster.ExpectReport(report.Partial, "NotFound", "ClusterVersion")
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(labels{"state": "partial"}))
	spoke.set(t, fixture.ThreeZone())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	// The watches stay open on a revoked token, so only the refresh can notice.
	must(t, spoke.Client.Delete(ctx, account))
	cluster.ExpectReport(report.Unauthorized, "Unauthorized", "401")
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(labels{"state": "unauthorized"}))
}

func TestSpokeAPIServerRestart(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	must(t, spoke.RestartAPIServer(func() {
		// In a subtest, so that a failure still lets the server start again for other tests.
		t.Run("while down", func(t *testing.T) {
			cluster.In(t).ExpectExactly(testbed.ThreeZoneLabels().With(labels{"state": "unreachable"}))
		})
	}))
	wait.Eventually(t, func() error { return fixture.ThreeZone().Blocked("Back", "text").Apply(t.Context(), spoke.Client) })
	cluster.Resync()
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(testbed.BlockedLabels("Back")))
}
