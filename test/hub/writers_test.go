package hub

import (
	"fmt"
	"strings"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func elected(scene *testbed.Scene, flags ...string) *testbed.Agent {
	return scene.Agent(append(flags, "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace)...)
}

func canary(cd *hivev1.ClusterDeployment) { cd.Labels["canary"] = "yes" }

func TestALeaderThatWakesAfterItsLeaseWritesNothing(t *testing.T) {
	wait.Slow(t, "waits for a Lease to expire")
	scene := newScene(t)
	const shortLease = "--leader-election-lease-duration=15s"
	sleeper := elected(scene, shortLease)
	cluster, spoke := addOpen(scene, "c")
	elected(scene, shortLease)

	must(t, sleeper.Freeze())
	t.Cleanup(sleeper.Kill)
	// On waking it will see its successor's labels, and not the reason for them.
	spoke.MuteOpenWatches(simulator.All)
	spoke.Set(blocked())
	cluster.Expect(closed)
	before := cluster.Writes()

	must(t, sleeper.Thaw())
	wait.Receive(t, sleeper.Exited(), "the former leader to exit")
	if writes := cluster.SettledWrites() - before; writes > 0 {
		t.Errorf("%d writes after it woke, want none", writes)
	}
	must(t, cluster.Labels().Check(closed))
}

func TestAgentsWithOverlappingScopesSettleAndBothWarn(t *testing.T) {
	scene := newScene(t)
	whole := elected(scene)
	cluster, spoke := addOpen(scene, "c", canary)
	// With another grace, the two see each change of state at different times.
	second := elected(scene, "--selector=canary", "--unreachable-after=5s")
	scene.ExpectMetric(second, "spokewatch_connections", 1)
	expectBoth := func(state string) {
		t.Helper()
		for _, agent := range []*testbed.Agent{whole, second} {
			scene.ExpectMetric(agent, fmt.Sprintf("spokewatch_clusters{state=%q}", state), 1)
		}
		cluster.ExpectExactly(facts(state))
	}

	before := cluster.SettledWrites()
	must(t, spoke.SetNetwork(simulator.Refuse))
	time.Sleep(6 * time.Second) // Until both graces are over.
	expectBoth("unreachable")
	cluster.ExpectQuiet(2*time.Second, nil)
	must(t, spoke.Heal())
	cluster.Resync()
	for _, agent := range []*testbed.Agent{whole, second} {
		scene.ExpectMetric(agent, "spokewatch_connections", 1)
	}
	expectBoth("current")
	cluster.ExpectQuiet(2*time.Second, nil)
	if writes := cluster.Writes() - before; writes > 10 {
		t.Errorf("%d writes for one outage, want a few", writes)
	}

	for _, agent := range []*testbed.Agent{second, whole} {
		must(t, wait.Until(2*wait.Patience, func() error {
			if !strings.Contains(agent.Output(), "overlap") {
				return fmt.Errorf("agent %d has not warned", agent.PID())
			}
			return nil
		}))
	}
}
