package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// This test is not parallel, so that its bound measures the agent and not its neighbours.
func TestSilentSpokesDoNotDelayAHealthyOne(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := hub.NewScene(t)
	silent := scene.Simulate(pinnedAndBlocked())
	must(t, silent.SetNetwork(simulator.Silent))
	kubeconfig := silent.Kubeconfig()
	for i := range 200 {
		scene.Add(fmt.Sprintf("a-silent-%d", i), kubeconfig)
	}
	scene.DefaultAgent(nil)

	cluster := scene.Add("z-healthy", scene.Simulate(pinnedAndBlocked()).Kubeconfig())
	must(t, wait.Until(15*time.Second, func() error { return cluster.Labels().Check(facts("current")) }))
	// No dial waits for another to give up.
	wait.Eventually(t, func() error {
		if open := silent.Stats().Open; open < 150 {
			return fmt.Errorf("%d dials hang at once, want most of 200", open)
		}
		return nil
	})
}

func TestAFlappingMessageIsPacedAndItsLastValueLands(t *testing.T) {
	wait.Slow(t, "waits for the write limit")
	scene := newScene(t)
	scene.DefaultAgent(nil)
	cluster, spoke := addCurrent(scene, "c")
	before := cluster.SettledWrites()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for i := range 200 {
		<-ticker.C
		spoke.Set(pinnedAndBlocked().Blocked("Flapping", fmt.Sprintf("Reasons:\n* one\n* number %d", i)))
	}
	cluster.ExpectAnnotation(wellknown.HiveMinorUpgradeUnavailable, "Reasons:\n* one\n* number 199")
	if writes := cluster.SettledWrites() - before; writes > 9 {
		t.Errorf("%d writes, want at most 9", writes)
	}
	if lists := spoke.Stats().Requests[simulator.ClusterOperators]; lists > 60 {
		t.Errorf("the operators were listed %d times", lists)
	}
}

func TestReorderedBulletsAndHeartbeatsCostNoWrite(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	spoke := scene.Simulate(pinnedAndBlocked().Blocked("MultipleReasons", "Reasons:\n* a\n* b\n* c"))
	cluster := scene.Add("c", spoke.Kubeconfig())
	cluster.Expect(labels{"state": "current"})
	cluster.ExpectQuiet(time.Second, func() {
		for i, order := range []string{"bac", "cab", "cba", "acb"} {
			objects := pinnedAndBlocked().Blocked("MultipleReasons", "Reasons:\n* "+strings.Join(strings.Split(order, ""), "\n* "))
			spoke.Set(objects.WithWorkers("us-east-1a"))
			spoke.Heartbeat(i)
			time.Sleep(100 * time.Millisecond)
		}
	})
}

// liveHeap returns the bytes that the agent still holds after garbage collection.
func liveHeap(t *testing.T, profiles string) (bytes int) {
	t.Helper()
	// Each request collects once, and it takes two collections to empty a sync.Pool.
	for range 2 {
		page, err := testbed.Fetch("http://" + profiles + "/debug/pprof/heap?gc=1&debug=1")
		must(t, err)
		_, statistic, _ := strings.Cut(page, "# HeapAlloc = ")
		_, err = fmt.Sscan(statistic, &bytes)
		must(t, err)
	}
	return bytes
}

func TestNothingLeaksThroughRotationsAndChurn(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := newScene(t)
	profiles, err := program.FreeAddress()
	must(t, err)
	agent := scene.Agent("--metrics-per-cluster", "--pprof-bind-address", profiles)
	cluster, spoke := addCurrent(scene, "c")
	hubAddress := strings.Trim(strings.TrimPrefix(hub.Config.Host, "https:"), "/")
	count := func() (goroutines, files float64, series []string) {
		metrics := scene.Metrics(agent)
		for name := range metrics {
			// The libraries add one series on first meeting each status code and each queue priority.
			if !strings.Contains(name, hubAddress) && !strings.Contains(name, `host="spoke.invalid"`) && !strings.HasPrefix(name, "workqueue_depth") {
				series = append(series, name)
			}
		}
		slices.Sort(series)
		return metrics["go_goroutines"], metrics["process_open_fds"], series
	}
	cluster.ExpectEvent("ZonePinned", "")
	baseGoroutines, baseFiles, baseSeries := count()
	baseHeap := liveHeap(t, profiles)
	expectBaseline := func() {
		t.Helper()
		expectOpen(t, spoke, 1)
		wait.Eventually(t, func() error {
			// The scrape's own goroutines come and go; a leak would add a hundred.
			if goroutines, files, series := count(); goroutines > baseGoroutines+3 || files > baseFiles || !slices.Equal(series, baseSeries) {
				return fmt.Errorf("%v goroutines and %v files, want %v and %v; series:\n%s", goroutines, files, baseGoroutines, baseFiles, cmp.Diff(baseSeries, series))
			}
			return nil
		})
	}

	for i := range 200 {
		cluster.SetKubeconfig(spoke.Kubeconfig())
		wait.Eventually(t, func() error {
			if spoke.Stats().Dials < i+2 {
				return errors.New("the rotation has not been dialled")
			}
			return nil
		})
	}
	expectBaseline()

	var churn []*testbed.Cluster
	var spokes []*simulator.Spoke
	for i := range 100 {
		spokes = append(spokes, scene.Simulate(pinnedAndBlocked().Blocked(fmt.Sprintf("Reason%d", i), "text")))
		churn = append(churn, scene.Add(fmt.Sprintf("churn-%d", i), spokes[i].Kubeconfig(), func(cd *hivev1.ClusterDeployment) { cd.Labels["churn"] = "yes" }))
	}
	for _, cluster := range churn {
		cluster.Expect(labels{"state": "current"})
	}
	// A hundred blockers share twenty series and one for the rest.
	scene.ExpectMetric(agent, `spokewatch_clusters_by_upgrade_blocker{blocker="(other)"}`, 81)
	must(t, hub.Client.DeleteAllOf(t.Context(), &hivev1.ClusterDeployment{}, client.InNamespace(scene.Namespace), client.HasLabels{"churn"}))
	expectBaseline()
	for _, spoke := range spokes {
		expectOpen(t, spoke, 0)
	}

	// Recent Events and grown maps keep about 1 MiB. The 300 closed connections would hold 13 MiB.
	// net/http's ping timer keeps each of them alive for 25 s, so this check takes that long to pass.
	const heapAllowance = 3 << 20
	wait.Eventually(t, func() error {
		grown := liveHeap(t, profiles) - baseHeap
		if grown > heapAllowance {
			time.Sleep(time.Second) // Forced collections are costly.
			return fmt.Errorf("the live heap grew by %d KiB, want at most %d", grown>>10, heapAllowance>>10)
		}
		return nil
	})
}

func TestAResyncGoesAheadOfBulkWork(t *testing.T) {
	wait.Slow(t, "makes load")
	scene := newScene(t)
	kubeconfig := scene.Simulate(pinnedAndBlocked()).Kubeconfig()
	var last *testbed.Cluster
	for i := range 60 {
		last = scene.Add(fmt.Sprintf("c%02d", i), kubeconfig)
	}
	agent := scene.Agent("--write-qps=0.5", "--dial-qps=1")
	wait.Eventually(t, func() error {
		if metrics := scene.Metrics(agent); metrics["spokewatch_dials_waiting"] < 30 || metrics["spokewatch_writes_waiting"] < 1 {
			return errors.New("there is no backlog yet")
		}
		return nil
	})
	must(t, testbed.LabelsOf(last.Resync().Labels).Check(facts("current")))
	if metrics := scene.Metrics(agent); metrics["spokewatch_dials_waiting"] == 0 || metrics["spokewatch_writes_waiting"] == 0 {
		t.Error("the resync was answered only after the backlog")
	}
}
