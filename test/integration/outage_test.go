package integration

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestCrossedZoneNames(t *testing.T) {
	// One account calls use1-az1 us-east-1a, and the other us-east-1b. Only workers are new enough to carry an id.
	scene, first := setUp(t, fixture.SingleZone(zoneB).WithZoneID("use1-az1", "worker-3"))
	second := borrowSpoke(t, fixture.SingleZone(zoneA).WithZoneID("use1-az2", "worker-4"))
	agent := scene.Agent()
	dead, healthy := scene.Add("dead", first.AdminKubeconfig()), scene.Add("healthy", second.AdminKubeconfig())
	dead.Expect(labels{"state": "current", "zone/" + zoneB: "quorum", "zone-id/use1-az1": "quorum"})
	healthy.Expect(labels{"state": "current", "zone/" + zoneA: "quorum", "zone-id/use1-az2": "quorum"})
	scene.Add("old", scene.Simulate(fixture.SingleZone(zoneC)).Kubeconfig()).Expect(labels{"state": "current"})

	// The first cluster goes silent, which frees its API server to play one that survives.
	nowhere := scene.Simulate(fixture.ThreeZone())
	must(t, nowhere.SetNetwork(simulator.Refuse))
	dead.SetKubeconfig(nowhere.Kubeconfig())
	dead.Expect(labels{"state": "unreachable", "zone-id/use1-az1": "quorum", "replace-ready": "unknown"})
	first.set(t, fixture.ThreeZone().WithZoneID("use1-az1", "worker-3").WithZoneID("use1-az2", "worker-4").WithZoneID("use1-az3", "worker-5").ZoneDown(zoneA))
	survivor := scene.Add("survivor", first.AdminKubeconfig())
	survivor.Expect(labels{"state": "current", "zone-down": zoneA, "survives-zone-loss": "true", "zone-id/use1-az1": "control-plane"})
	scene.ExpectMetric(agent, `spokewatch_clusters_by_down_zone{zone="use1-az1"}`, 1)

	for command, want := range map[string][]string{
		"zone use1-az1": {
			"DOWN-NOW\ndead loses-quorum true unreachable unknown all <none>\nsurvivor loses-member false current down some master-0\n\n",
			"1 cluster may be there too, in a zone whose nodes carry no id: old.",
		},
		"zone us-east-1a": {"warning: us-east-1a means different physical zones: use1-az1 in 1 cluster, use1-az2 in 1 cluster."},
		"zone use1-az3":   {"survivor loses-quorum false current up some master-0"},
		"zone use1-az1 use1-az2 -o csv --sort-by NAME": {
			"healthy,loses-quorum,true,current,HighlyAvailable,,up,all,,us-east-1a\n" +
				"survivor,loses-quorum,false,current,HighlyAvailable,us-east-1c,partly-down,most,master-0,\"us-east-1a,us-east-1b\"\n",
		},
		"zone use1-az1 --group-by spokewatch.io/state": {"current 3 1 0 1 0 0 1 0\nunreachable 1 1 1 0 0 1 0 1\n"},
		"zones": {"UNREACHABLE\nuse1-az1 us-east-1a,us-east-1b 2 1 1 1\nus-east-1c us-east-1c 1 1 0 0\nuse1-az2 us-east-1a,us-east-1b 2 2 0 0\nuse1-az3 us-east-1c 1 1 0 0\n"},
		"status survivor": {
			"Survives zone loss: not now: members are down, so there is no quorum without us-east-1b or us-east-1c",
			"id use1-az1, DOWN", "Node: master-0 in us-east-1a: not Ready, member unhealthy", "--for replace --node master-0",
		},
	} {
		output, code := ask(t, scene, command)
		if code != 0 || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(output, part) }) {
			t.Errorf("%s exited with %d; want %q in:\n%s", command, code, want, output)
		}
	}
}

func TestAZoneGoesDownAndComesBack(t *testing.T) {
	whole := func() *fixture.Spoke {
		return fixture.ThreeZone().WithWorkers(zoneB, zoneB, zoneB).WithZoneID("use1-az2", "worker-4")
	}
	scene, spoke := setUp(t, whole())
	agent := scene.DefaultAgent(nil)
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	layout := labels{"zone/" + zoneB: "control-plane", "zone-id/use1-az2": "control-plane", "survives-zone-loss": "true"}
	cluster.Expect(layout.With(labels{"state": "current", "replace-ready": "true"}))

	spoke.set(t, whole().ZoneDown(zoneB))
	cluster.Expect(layout.With(labels{"zone-down": zoneB, "replace-ready": "false"}))
	scene.ExpectMetric(agent, `spokewatch_clusters_by_down_zone{zone="use1-az2"}`, 1)
	cluster.ExpectEvent("ZoneDown", "us-east-1b (use1-az2)")

	// A health check deletes the dead workers, and with them the only node that carries the id.
	must(t, agent.Stop())
	for _, name := range []string{"worker-4", "worker-6"} {
		must(t, spoke.Client.Delete(t.Context(), new(fixture.Node(name, zoneB))))
	}
	agent = scene.Agent()
	cluster.Resync()
	cluster.Expect(layout.With(labels{"zone-down": zoneB}))

	spoke.set(t, whole())
	cluster.Expect(labels{"zone-down": "", "replace-ready": "true"})
	cluster.ExpectEvent("ZoneDownEnded", zoneB)
	scene.AwaitIdle()
	if count := scene.Metrics(agent)[`spokewatch_clusters_by_down_zone{zone="use1-az2"}`]; count != 0 {
		t.Errorf("%v clusters still see the zone down", count)
	}
}

func TestRebootsAndAutoscalingRaiseNoAlarm(t *testing.T) {
	// Each worker is alone in its zone, which is the case most like an outage.
	resting := func() *fixture.Spoke {
		return fixture.NewSpoke(configv1.HighlyAvailableTopologyMode, "a", "b", "c").WithWorkers("d", "e", "f")
	}
	scene, spoke := setUp(t, resting())
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.Expect(labels{"state": "current", "replace-ready": "true", "upgrade-ready": "true"})

	cluster.ExpectQuiet(200*time.Millisecond, func() {
		for _, name := range []string{"worker-3", "worker-4", "worker-5"} {
			spoke.set(t, resting().Cordoned(name))
			spoke.set(t, resting().Cordoned(name).NotReady(time.Now(), name))
			spoke.set(t, resting().Cordoned(name))
			spoke.set(t, resting())
		}
		for i := range 3 {
			name, grown := fmt.Sprint("scaled-", i), resting()
			grown.Nodes = append(grown.Nodes, fixture.Node(name, "d", "worker"))
			spoke.set(t, resting().Joining(name, "d"))
			spoke.set(t, grown)
			spoke.set(t, grown.Cordoned(name))
			spoke.set(t, resting())
		}
	})

	// A new zone is a new fact, and a rebooting master closes a gate. Neither is an outage.
	spoke.set(t, resting().Joining("pioneer", "g"))
	cluster.Expect(labels{"zone/g": "workers", "zone-down": ""})
	spoke.set(t, resting().Cordoned("master-0").NotReady(time.Now(), "master-0"))
	cluster.Expect(labels{"replace-ready": "false", "zone-down": ""})
	if events := strings.Join(cluster.Events(), "\n"); strings.Contains(events, "ZoneDown") {
		t.Errorf("a false alarm:\n%s", events)
	}
}

func TestWhichNodeCanBeReplaced(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.Agent()
	single := func() *fixture.Spoke { return fixture.SingleNode(zoneA) }
	five := func() *fixture.Spoke {
		return fixture.NewSpoke(configv1.HighlyAvailableTopologyMode, zoneA, zoneA, zoneB, zoneB, zoneC)
	}
	one, two := []string{"master-0"}, []string{"master-0", "master-1"}
	for i, test := range []struct {
		objects *fixture.Spoke
		// label is replace-ready. first and second tell whether master-0 and master-1 may be replaced.
		label         string
		first, second bool
	}{
		{single(), "false", false, false},
		{single().Dead(one...), "false", false, false},
		{fixture.TwoNode(), "true", true, true},
		{fixture.TwoNode().Dead(one...), "false", false, false},
		{fixture.TwoNode().Dead(two...), "false", false, false},
		{fixture.TwoNode().WithEtcdCondition("PacemakerHealthCheckDegraded", "fencing failed"), "false", false, false},
		{fixture.Arbiter(), "true", true, true},
		{fixture.Arbiter().Dead(one...), "false", true, false},
		{fixture.Arbiter().Dead("master-0", "arbiter-0"), "false", false, false},
		{fixture.ThreeZone(), "true", true, true},
		{fixture.ThreeZone().Dead(one...), "false", true, false},
		{fixture.ThreeZone().Dead(two...), "false", false, false},
		{withoutNode(fixture.ThreeZone().Dead(one...), "master-0"), "false", true, false},
		{five(), "true", true, true},
		{five().Dead(one...), "false", true, false},
		{five().Dead(two...), "false", false, false},
		{fixture.Hosted(), "false", false, false},
	} {
		spoke.set(t, test.objects)
		cluster := scene.Add(fmt.Sprint("c", i), spoke.AdminKubeconfig())
		cluster.Expect(labels{"state": "current", "replace-ready": test.label})
		for node, yes := range map[string]bool{"master-0": test.first, "master-1": test.second} {
			output, code := ask(t, scene, "check "+cluster.Key.Name+" --for replace --node "+node)
			if want := map[bool]int{true: 0, false: 3}[yes]; code != want {
				t.Errorf("case %d: %s exited with %d, want %d:\n%s", i, node, code, want, output)
			}
		}
		must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	}
}

func withoutNode(s *fixture.Spoke, name string) *fixture.Spoke {
	s.Nodes = slices.DeleteFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == name })
	return s
}

func TestReplaceReadyWaitsForTheControlPlaneToRest(t *testing.T) {
	resting := func() *fixture.Spoke { return fixture.ThreeZone().WithPools() }
	scene, spoke := setUp(t, resting())
	scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	for _, busy := range []*fixture.Spoke{
		resting().Rolling("master"),
		resting().UpdatingTo("4.18.10"),
		resting().WithCondition(configv1.OperatorProgressing, configv1.ConditionTrue, "", ""),
	} {
		spoke.set(t, resting().Rolling("worker"))
		cluster.Expect(labels{"replace-ready": "true", "update-state": "nodes"})
		spoke.set(t, busy)
		cluster.Expect(labels{"replace-ready": "false"})
	}
}

// ask runs a command on the scene's clusters. It returns standard output and then standard error,
// with the alignment taken out, and the exit code.
func ask(t *testing.T, scene *testbed.Scene, command string) (string, int) {
	t.Helper()
	binary, err := program.Spokewatch()
	must(t, err)
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(wait.Context(t), binary, append(strings.Fields(command), "-n", scene.Namespace, "--kubeconfig", hub.Kubeconfig)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	_ = cmd.Wait() // The exit code tells.
	return regexp.MustCompile(` +`).ReplaceAllString(stdout.String()+stderr.String(), " "), cmd.ProcessState.ExitCode()
}
