package integration

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestAgentThatCannotWorkSaysWhyAndExits(t *testing.T) {
	_, notAHub := setUp(t, fixture.ThreeZone())
	binary, err := program.Spokewatch()
	must(t, err)
	must(t, hub.Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "powerless"}}))
	powerless, err := hub.ServiceAccountKubeconfig(t.Context(), "default", "powerless")
	must(t, err)

	for flags, want := range map[string]string{
		"--kubeconfig " + notAHub.Kubeconfig:     "not a Hive hub",
		"--kubeconfig " + powerless:              "lacks a permission",
		"--kubeconfig /no/such/file":             "no such file",
		"--context nope":                         `"nope"`,
		"--shard 2/2":                            "--shard must be I/N",
		"--selector spokewatch.io/state=current": "the agent owns that label",
		"--write-qps 0":                          "--write-qps must be",
		"--log-format xml":                       "--log-format must be",
	} {
		args := []string{"hub", "--kubeconfig", hub.AgentKubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0"}
		output, err := exec.CommandContext(wait.Context(t), binary, append(args, strings.Fields(flags)...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v and %q, want a failure with %q", flags, err, output, want)
		}
	}
}

func TestProbesAndMetrics(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA))
	agent := scene.Agent("--metrics-per-cluster")
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.Expect(labels{"state": "current"})
	scene.Add("broken", nil).Expect(labels{"state": "misconfigured"})
	must(t, fixture.Put(t.Context(), spoke.Client, fixture.ThreeZone().Blocked("Counted", "text").Version))
	cluster.ExpectEvent("UpgradeBlocked", "Counted")
	scene.AwaitIdle()

	_, err := testbed.Fetch("http://" + agent.HealthAddress + "/healthz")
	must(t, err)
	metrics := scene.Metrics(agent)
	for series, want := range map[string]float64{
		`spokewatch_clusters{state="current"}`:                               1,
		`spokewatch_clusters{state="misconfigured"}`:                         1,
		`spokewatch_clusters{state="unreachable"}`:                           0,
		`spokewatch_clusters_by_upgrade_blocker{blocker="Counted"}`:          1,
		`spokewatch_clusters_by_zone_state{zone_state="pinned"}`:             1,
		`spokewatch_clusters_by_etcd_strategy{strategy="HAScalingStrategy"}`: 1,
		`spokewatch_clusters_by_etcd_safety{safe_to_scale="true"}`:           1,
		`spokewatch_writes_total{kind="ClusterDeployment",result="ok"}`:      3,
		`spokewatch_propagation_seconds_count`:                               1,
		`spokewatch_connections`:                                             1,
		`spokewatch_cluster_info{blocker="Counted",cluster_name="c",cluster_namespace="` + scene.Namespace +
			`",patch_ready="no-target",pinned_zone="us-east-1a",replace_ready="true",safe_to_scale="true",state="current",` +
			`strategy="HAScalingStrategy",upgrade_ready="false",version="4.18.9",zone_state="pinned"}`: 1,
	} {
		if got, found := metrics[series]; !found || got != want {
			t.Errorf("%s is %v (present: %t), want %v", series, got, found, want)
		}
	}
	spokeAddress := strings.Trim(strings.TrimPrefix(spoke.Config.Host, "https:"), "/")
	for series := range metrics {
		if strings.Contains(series, spokeAddress) {
			t.Errorf("a series names the spoke's address: %s", series)
		}
	}
}
