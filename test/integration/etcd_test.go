package integration

import (
	"fmt"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestEtcdStrategyOfEachTopology(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	arbiter := func() *fixture.Spoke { return fixture.NewSpoke(configv1.HighlyAvailableArbiterMode, "a", "b", "c") }
	for i, test := range []struct {
		objects                  *fixture.Spoke
		topology, strategy, safe string
	}{
		{fixture.SingleNode("a"), "SingleReplica", "UnsafeScalingStrategy", "true"},
		{fixture.SingleNode("a").Delayed(), "SingleReplica", "UnsafeScalingStrategy", "true"},
		{fixture.TwoNode(), "DualReplica", "TwoNodeScalingStrategy", "true"},
		{fixture.TwoNode().Delayed(), "DualReplica", "DelayedTwoNodeScalingStrategy", "true"},
		{fixture.TwoNode().WithMembers("1 of 2 members are available, master-1 is unhealthy"), "DualReplica", "TwoNodeScalingStrategy", "false"},
		{fixture.ThreeZone(), "HighlyAvailable", "HAScalingStrategy", "true"},
		{fixture.ThreeZone().Delayed(), "HighlyAvailable", "DelayedHAScalingStrategy", "true"},
		{arbiter(), "HighlyAvailableArbiter", "HAScalingStrategy", "true"},
		{arbiter().Delayed(), "HighlyAvailableArbiter", "DelayedHAScalingStrategy", "true"},
		{fixture.Hosted(), "External", "", ""},
	} {
		spoke.set(t, test.objects)
		cluster := scene.Add(fmt.Sprintf("c%d", i), spoke.AdminKubeconfig())
		cd := cluster.Expect(labels{"state": "current", "topology": test.topology, "etcd-scaling-strategy": test.strategy, "etcd-safe-to-scale": test.safe})
		must(t, hub.Client.Delete(t.Context(), cd))
	}
}

func TestEtcdSafetyFollowsTheOperator(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	rollingOut := fixture.ThreeZone()
	rollingOut.Etcd.Status.NodeStatuses[1].CurrentRevision--
	degraded := func() *fixture.Spoke {
		return fixture.ThreeZone().WithMembers("2 of 3 members are available, master-2 has not started")
	}
	safetyUnknown := labels{"etcd-safe-to-scale": "unknown", "replace-ready": "unknown"}
	uncounted := safetyUnknown.With(labels{"upgrade-ready": "unknown", "patch-ready": "unknown"})

	// Each step differs from the one before, so none can pass on the labels that it inherits.
	for _, step := range []struct {
		objects *fixture.Spoke
		changes labels
	}{
		{fixture.ThreeZone(), nil},
		{degraded(), testbed.LostMemberLabels()},
		// With no counts, nothing shows that the member is back.
		{fixture.ThreeZone().WithMembers("everything is lovely"), testbed.LostMemberLabels().With(safetyUnknown)},
		{fixture.ThreeZone().WithUnsafeOverride("true"), labels{"etcd-unsafe-override": "true"}},
		{fixture.ThreeZone().WithEtcdCondition("EtcdMembersControllerDegraded", "no client"), uncounted},
		{fixture.ThreeZone().WithUnsafeOverride(`"false"`), nil},
		{degraded().WithUnsafeOverride(`"True"`), testbed.LostMemberLabels().With(labels{"etcd-unsafe-override": "true"})},
	} {
		spoke.set(t, step.objects)
		cluster.ExpectExactly(testbed.ThreeZoneLabels().With(step.changes))
	}
	if got := cluster.Report().Etcd; got.Strategy != "HAScalingStrategy" || got.EffectiveStrategy != "UnsafeScalingStrategy" || got.Members.Healthy != 2 {
		t.Errorf("the report has %+v", got)
	}
	cluster.ExpectEvent("EtcdSafetyChanged", "2 of 3")
	cluster.ExpectEvent("EtcdOverrideChanged", "true")

	spoke.set(t, fixture.ThreeZone().WithUnsafeOverride(`"junk"`).Blocked("StillFollowed", "text"))
	cluster.ExpectReport(report.Partial, "InvalidValue", "neither true nor false")
	cluster.Expect(labels{"etcd-safe-to-scale": "false", "etcd-unsafe-override": "true", "upgrade-blocker": "StillFollowed"})

	// The CRD lets no revision go down, so the object starts afresh.
	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	must(t, spoke.Client.Delete(t.Context(), fixture.ThreeZone().Etcd))
	spoke.set(t, rollingOut)
	scene.Add("rolling", spoke.AdminKubeconfig()).ExpectExactly(testbed.ThreeZoneLabels().With(safetyUnknown))
}

func installingFrom(secret string) func(*hivev1.ClusterDeployment) {
	return func(cd *hivev1.ClusterDeployment) {
		cd.Spec.Installed, cd.Spec.ClusterMetadata = false, nil
		cd.Spec.Provisioning = &hivev1.Provisioning{InstallConfigSecretRef: &corev1.LocalObjectReference{Name: secret}}
	}
}

func installConfigSecret(namespace, name, content string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		StringData: map[string]string{"install-config.yaml": content},
	}
}

func TestStrategyComesFromTheInstallConfigBeforeInstall(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleNode(zoneA))
	scene.Agent()
	cluster := scene.Add("c", nil, installingFrom("config"))
	cluster.ExpectReport(report.Installing, "NotInstalled", "not found")
	cluster.ExpectExactly(labels{"state": "installing"})
	must(t, hub.Client.Create(t.Context(), installConfigSecret(scene.Namespace, "config", "apiVersion: v1")))

	password := "pullSecret: " + testbed.Canary + "\n"
	for _, step := range []struct{ config, strategy, problem string }{
		{password, "HAScalingStrategy", ""},
		{password + "controlPlane: {replicas: 2}", "TwoNodeScalingStrategy", ""},
		{password + "controlPlane: {replicas: 2}\narbiter: {replicas: 1}", "HAScalingStrategy", ""},
		{"\ufeff# saved on Windows\r\ncontrolPlane:\r\n  replicas: 1\r\n", "UnsafeScalingStrategy", ""},
		{`{"controlPlane": {"replicas": 1}, "bootstrapInPlace": {}}`, "BootstrapInPlaceStrategy", ""},
		{password + "  bad: [" + testbed.Canary, "BootstrapInPlaceStrategy", "not valid YAML"},
		{"controlPlane: {replicas: " + testbed.Canary + "}", "BootstrapInPlaceStrategy", "controlPlane.replicas"},
		{password + strings.Repeat("# padding\n", 60_000), "BootstrapInPlaceStrategy", "512 KiB"},
	} {
		must(t, hub.Client.Update(t.Context(), installConfigSecret(scene.Namespace, "config", step.config)))
		cluster.ExpectReport(report.Installing, "NotInstalled", step.problem)
		cluster.ExpectExactly(labels{"state": "installing", "etcd-scaling-strategy": step.strategy})
		cluster.Report()
	}

	cluster.SetKubeconfig(spoke.AdminKubeconfig())
	cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		cd.Spec.Installed, cd.Spec.ClusterMetadata = true, fixture.ClusterDeployment(cd.Namespace, cd.Name).Spec.ClusterMetadata
	})
	cluster.Expect(labels{"state": "current", "etcd-scaling-strategy": "UnsafeScalingStrategy", "pinned-zone": zoneA})
	cluster.ExpectEvent("EtcdStrategyChanged", "UnsafeScalingStrategy")
}
