package hub

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// So many writes, at slowWrites, keep the line full for long enough on a busy machine.
const (
	backlog    = 40
	slowWrites = "--write-qps=2"
)

// labelThenSlowDown lets a quick agent label the clusters, and returns a slow one that follows them.
func labelThenSlowDown(t *testing.T, scene *testbed.Scene, clusters []*testbed.Cluster, flags ...string) *testbed.Agent {
	quick := scene.Agent()
	expectAll(clusters, labels{"state": "current"})
	scene.CatchUp()
	must(t, quick.Stop())
	slow := scene.Agent(append([]string{slowWrites}, flags...)...)
	scene.ExpectMetric(slow, "spokewatch_connections", float64(len(clusters)))
	return slow
}

func awaitBacklog(t *testing.T, scene *testbed.Scene, agent *testbed.Agent) {
	t.Helper()
	wait.Eventually(t, func() error {
		if waiting := scene.Metrics(agent)["spokewatch_writes_waiting"]; waiting < backlog*3/4 {
			return fmt.Errorf("only %v writes are waiting", waiting)
		}
		return nil
	})
}

// expectOvertaken fails unless a quarter of the backlog was still unwritten when a version landed.
// In order of arrival, none would be.
func expectOvertaken(t *testing.T, versions *history, urgent version, isBacklog func(version) bool) {
	t.Helper()
	written := sets.New[string]()
	for _, cd := range versions.through(urgent) {
		if cd.ResourceVersion == urgent.ResourceVersion {
			break
		}
		if isBacklog(cd) {
			written.Insert(cd.Name)
		}
	}
	if written.Len() > backlog*3/4 {
		t.Errorf("%s was written after %d of the %d less urgent writes", urgent.Name, written.Len(), backlog)
	}
}

func TestAnOutageIsWrittenBeforeRewordedMessages(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := newScene(t)
	chatty, dying := scene.Simulate(blocked()), scene.Simulate(healthy())
	reworded, down := addMany(scene, "reworded", backlog, chatty.Kubeconfig()), addMany(scene, "down", 5, dying.Kubeconfig())
	agent := labelThenSlowDown(t, scene, slices.Concat(reworded, down), "--unreachable-after=0")
	versions := record(t, scene)

	chatty.Set(healthy().Blocked("AdminAckRequired", "Reworded."))
	awaitBacklog(t, scene, agent)
	must(t, dying.SetNetwork(simulator.Refuse))
	for _, cluster := range down {
		expectOvertaken(t, versions, cluster.Expect(labels{"state": "unreachable"}), func(cd version) bool { return strings.HasPrefix(cd.Name, "reworded") })
	}
	for _, cluster := range reworded {
		cluster.ExpectAnnotation(wellknown.HiveMinorUpgradeUnavailable, "Reworded.")
	}
}

func TestABlockIsWrittenBeforeTheOutcomesOfResyncs(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := newScene(t)
	spoke := scene.Simulate(healthy())
	cluster, resynced := scene.Add("c", spoke.Kubeconfig()), addMany(scene, "resynced", backlog, scene.Simulate(healthy()).Kubeconfig())
	agent := labelThenSlowDown(t, scene, append(resynced, cluster), "--write-qps=1")
	versions := record(t, scene)

	// The agent gets them all at once, however slowly this machine makes them.
	must(t, agent.Freeze())
	for _, other := range resynced {
		other.Annotate(wellknown.AnnotationResync, "all")
	}
	must(t, agent.Thaw())
	awaitBacklog(t, scene, agent)
	spoke.Set(blocked())
	expectOvertaken(t, versions, cluster.Expect(closed), func(cd version) bool { return cd.Annotations[wellknown.AnnotationResynced] == "all" })
}

func TestARefreshDoesNotLiftStartUpWorkAheadOfAChange(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := newScene(t)
	first := scene.Agent()
	cluster, spoke := addOpen(scene, "c")
	must(t, first.Stop())
	unlabelled := scene.Simulate(healthy())
	addMany(scene, "new", backlog, unlabelled.Kubeconfig())
	versions := record(t, scene)

	// The refreshes slow the first reads, so the line must drain slowly enough to fill on a busy machine.
	agent := scene.Agent("--write-qps=0.25", "--refresh-interval=2s")
	awaitBacklog(t, scene, agent)
	wait.Eventually(t, func() error {
		if reads := unlabelled.Stats().Requests[simulator.Infrastructures]; reads < 3*backlog {
			return fmt.Errorf("%d reads, so not every cluster has been refreshed", reads)
		}
		return nil
	})
	spoke.Set(healthy().Running("4.18.10"))
	expectOvertaken(t, versions, cluster.Expect(labels{"version": "4.18.10"}), func(cd version) bool { return strings.HasPrefix(cd.Name, "new") })
}

func TestClosingAGateSkipsTheClustersPaceAndReopeningDoesNot(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--cluster-write-interval=1h")
	cluster, spoke := addOpen(scene, "c")
	const burst = 5
	for patch := 10; cluster.SettledWrites() < burst; patch++ {
		spoke.Set(healthy().Running(fmt.Sprint("4.18.", patch)))
		cluster.Expect(labels{"version": fmt.Sprint("4.18.", patch)})
	}

	spoke.Set(blocked())
	cluster.Expect(closed)
	cluster.ExpectQuiet(2*time.Second, func() { spoke.Set(healthy()) })
}
