package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const hiveKey = wellknown.HiveMinorUpgradeUnavailable

func TestUpgradeLabelsFollowTheSpokeWithoutAPoke(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	unknown := testbed.BlockedLabels("Unspecified").With(labels{"upgradeable": "unknown"})
	otherCondition := fixture.ThreeZone().Blocked("NotThisOne", "text")
	otherCondition.Version.Status.Conditions[1].Type = "UpgradeableAdminAckRequired"

	for _, step := range []struct {
		name       string
		objects    *fixture.Spoke
		changes    labels
		annotation string
	}{
		{"absent", fixture.ThreeZone(), nil, ""},
		{"False", fixture.ThreeZone().Blocked("AdminAckRequired", "Ack first."), testbed.BlockedLabels("AdminAckRequired"), "Ack first."},
		{"True", fixture.ThreeZone().WithUpgradeable(configv1.ConditionTrue, "AsExpected", "Fine."), nil, ""},
		{"False and empty", fixture.ThreeZone().Blocked("", ""), testbed.BlockedLabels("Unspecified"), "Upgradeable: False"},
		{"Unknown and empty", fixture.ThreeZone().WithUpgradeable(configv1.ConditionUnknown, "", ""), unknown, "Upgradeable: Unknown"},
		{"Unknown", fixture.ThreeZone().WithUpgradeable(configv1.ConditionUnknown, "NoData", "Who knows."), unknown.With(labels{"upgrade-blocker": "NoData"}), "Who knows."},
		{"a longer condition type", otherCondition, nil, ""},
		{"odd reason", fixture.ThreeZone().Blocked("::Pool degraded, ünd/more!", "\x1b[31mred"), testbed.BlockedLabels("Pool-degraded---nd-more"), "\x1b[31mred"},
		{"mid-update", fixture.ThreeZone().UpdatingTo("4.19.3"), testbed.HeldBackBy("Updating").With(labels{"updating": "true", "update-state": "control-plane", "replace-ready": "false"}), ""},
		{"build metadata", fixture.ThreeZone().Running("4.19.0-rc.1+build.5"), labels{
			"version": "4.19.0-rc.1-build.5", "minor-version": "4.19", "upgrade-ready": "no-target", "upgrade-target": "", "patch-ready": "true", "patch-target": "4.19.3",
		}, ""},
	} {
		t.Run(step.name, func(t *testing.T) {
			spoke.set(t, step.objects)
			cluster.In(t).ExpectExactly(testbed.ThreeZoneLabels().With(step.changes))
			cluster.In(t).ExpectAnnotation(hiveKey, step.annotation)
		})
	}
	if got := cluster.Report().Upgrade.Version; got != "4.19.0-rc.1+build.5" {
		t.Errorf("the report has version %q, want the raw text", got)
	}
	cluster.ExpectEvent("UpgradeBlocked", "AdminAckRequired: Ack first.")
	cluster.ExpectEvent("UpgradeBlocked", `\x1b[31mred`)
	cluster.ExpectEvent("UpgradeUnblocked", "")
	cluster.ExpectEvent("VersionChanged", "4.19.0-rc.1+build.5")
}

func TestHugeMessageIsCutAndCostsNoLabel(t *testing.T) {
	var lines []string
	for i := range 6000 {
		lines = append(lines, fmt.Sprintf("* Operator \"%d\" <blocks> the upgrade, für immer", i))
	}
	message := strings.Join(lines, "\n")
	scene, spoke := setUp(t, fixture.ThreeZone().Blocked("MultipleReasons", message))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())

	cd := cluster.ExpectExactly(testbed.ThreeZoneLabels().With(testbed.BlockedLabels("MultipleReasons")))
	got := cd.Annotations[hiveKey]
	if len(message) < 300_000 || len(got) > 32<<10 || len(got) < 32<<10-4 || !strings.HasPrefix(message, got) || !utf8.ValidString(got) {
		t.Errorf("the annotation has %d of the message's %d bytes, want its first 32 KiB", len(got), len(message))
	}
	if size := len(cd.Annotations[wellknown.AnnotationReport]); size > report.MaxBytes {
		t.Errorf("the report has %d bytes", size)
	}
	cluster.ExpectEvent("UpgradeBlocked", "MultipleReasons")
	cluster.ExpectQuiet(2*time.Second, func() {
		must(t, agent.Stop())
		scene.ExpectMetric(scene.Agent(), "spokewatch_connections", 1)
	})
}

func TestAnnotationsNearTheirLimitCostNoLabel(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone().Blocked("Big", strings.Repeat("x", 30_000)))
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig(), func(cd *hivev1.ClusterDeployment) {
		cd.Annotations["example.com/ballast"] = strings.Repeat("b", 240<<10)
	})
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(testbed.BlockedLabels("Big")))
	cluster.Unannotate("example.com/ballast")
	cluster.ExpectAnnotation(hiveKey, strings.Repeat("x", 30_000))
}

func TestReportNamesTheBlockingOperatorsAndTheTargets(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone().Blocked("MultipleReasons", "Two operators.", "storage", "etcd"))
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.Expect(labels{"upgradeable": "false"})
	expectOperators := func(want ...string) {
		t.Helper()
		wait.Eventually(t, func() error {
			if got := cluster.Report().Upgrade.BlockingOperators; !slices.Equal(got, want) {
				return fmt.Errorf("the operators are %q, want %q", got, want)
			}
			return nil
		})
	}
	expectOperators("etcd", "storage")
	if got := cluster.Report().Upgrade; got.Channel != "stable-4.19" || got.DesiredVersion != "4.18.9" || !slices.Equal(got.NextMinor.Recommended, []string{"4.19.3"}) {
		t.Errorf("the report has %+v", got)
	}

	spoke.set(t, fixture.ThreeZone().Blocked("MultipleReasons", "One operator.", "storage"))
	expectOperators("storage")
	spoke.set(t, fixture.ThreeZone().Blocked("MultipleReasons", "One operator.", "network"))
	cluster.Resync()
	expectOperators("network")
	spoke.set(t, fixture.ThreeZone())
	expectOperators()
}

func TestHivesAnnotationIsSharedWithoutAFight(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone().Blocked("MultipleReasons", "Reasons:\n* a\n* b"))
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectAnnotation(hiveKey, "Reasons:\n* a\n* b")

	cluster.ExpectQuiet(time.Second, func() { spoke.set(t, fixture.ThreeZone().Blocked("MultipleReasons", "Reasons:\n* b\n* a")) })
	cluster.ExpectQuiet(time.Second, func() { cluster.Annotate(hiveKey, "Hive's older reading") })

	spoke.set(t, fixture.ThreeZone().Blocked("MultipleReasons", "Reasons:\n* c"))
	cluster.ExpectAnnotation(hiveKey, "Reasons:\n* c")

	cluster.Unannotate(hiveKey)
	cluster.ExpectAnnotation(hiveKey, "Reasons:\n* c")

	must(t, agent.Stop())
	cluster.Annotate(hiveKey, "written while the agent was away")
	scene.Agent()
	cluster.ExpectAnnotation(hiveKey, "Reasons:\n* c")
}
