package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestASourceFailsAlone(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--refresh-interval=20s")
	changed := func() *fixture.Spoke {
		return fixture.SingleZone(fixture.ZoneA).WithWorkers(fixture.ZoneB).Blocked("Changed", "text").WithMembers("2 of 3 members are available, x is unhealthy")
	}
	upgrade, zones, etcd := labels{"upgrade-blocker": "Changed"}, labels{"zone/" + fixture.ZoneB: "workers"}, testbed.LostMemberLabels()
	// A cause needs only its own source, where a family needs all of them.
	cause := labels{"cause/EtcdUnhealthy": "act"}
	tests := []struct {
		resource     simulator.Resource
		fault        simulator.RequestFault
		reason, text string
		followed     labels
	}{
		{simulator.ClusterVersions, simulator.Status(403), "Forbidden", "ClusterVersion", zones.With(etcd)},
		{simulator.ClusterVersions, simulator.Stall, "Timeout", "ClusterVersion", zones.With(etcd)},
		{simulator.ClusterVersions, simulator.Endless(200, `{"kind":"`, "x"), "TooLarge", "over 4 MiB", zones.With(etcd)},
		{simulator.Nodes, simulator.Status(500), "ServerError", "Nodes", upgrade.With(etcd)},
		{simulator.Nodes, simulator.Body(`{"kind":"Status"}`), "Garbled", "Nodes", upgrade.With(etcd)},
		{simulator.Nodes, simulator.Body(`{"kind":"NodeList","metadata":{"continue":"again"}}`), "TooLarge", "nodes", upgrade.With(etcd)},
		{simulator.Etcds, simulator.Status(404), "NotFound", "Etcd", upgrade.With(zones)},
		{simulator.Namespaces, simulator.Status(403), "Forbidden", "openshift-etcd", upgrade.With(zones).With(cause)},
		{simulator.Infrastructures, simulator.Status(403), "Forbidden", "Infrastructure", upgrade.With(cause)},
	}
	var clusters []*testbed.Cluster
	var spokes []*simulator.Spoke
	for i, test := range tests {
		cluster, spoke := addCurrent(scene, fmt.Sprintf("c%d", i))
		clusters, spokes = append(clusters, cluster), append(spokes, spoke)
		spoke.SetFault(test.resource, test.fault)
	}
	for i, test := range tests {
		t.Run(test.reason+" "+test.text, func(t *testing.T) {
			cluster, spoke := clusters[i].In(t), spokes[i]
			cluster.ExpectReport(report.Partial, test.reason, test.text)
			spoke.Set(changed())
			cluster.ExpectExactly(facts("partial").With(test.followed))
			if dials := spoke.Stats().Dials; dials != 1 {
				t.Errorf("%d dials, want the first connection kept", dials)
			}
			must(t, spoke.Heal())
		})
	}
	for _, cluster := range clusters {
		cluster.ExpectExactly(facts("current").With(upgrade).With(zones).With(etcd))
	}
}

func TestAFailingSourceIsRetriedCalmly(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c")
	before, start := spoke.Stats(), time.Now()
	spoke.SetFault(simulator.Etcds, simulator.Status(403))
	cluster.ExpectExactly(facts("partial"))
	cluster.ExpectQuiet(8*time.Second, nil)

	after := spoke.Stats()
	if retries := after.Requests[simulator.Etcds] - before.Requests[simulator.Etcds]; retries < 2 || retries > attemptsAllowed(start) {
		t.Errorf("%d retries, want 2 to %d", retries, attemptsAllowed(start))
	}
	if after.Requests[simulator.Nodes] != before.Requests[simulator.Nodes] {
		t.Error("a healthy watch was opened again")
	}
}

func TestASlowSourceDoesNotHoldUpANewClustersOtherLabels(t *testing.T) {
	scene := newScene(t)
	scene.DefaultAgent(nil)
	spoke := scene.Simulate(pinnedAndBlocked())
	spoke.SetFault(simulator.Nodes, simulator.Stall)
	spoke.SetFault(simulator.ClusterOperators, simulator.Stall)
	cluster := scene.Add("c", spoke.Kubeconfig())
	cluster.ExpectReport(report.Partial, "SlowSource", "Nodes")
	cluster.ExpectExactly(facts("partial").With(labels{"zone-state": "", "pinned-zone": "", "survives-zone-loss": "", "zone/" + fixture.ZoneA: ""}))
}

func TestWatchesThatBreak(t *testing.T) {
	scene := newScene(t)
	scene.Agent()

	// One expiry is routine: the agent lists again and writes nothing.
	cluster, spoke := addCurrent(scene, "expired")
	cluster.ExpectQuiet(time.Second, func() {
		before := spoke.Stats().Requests[simulator.ClusterVersions]
		spoke.EndWatches(simulator.All)
		wait.Eventually(t, func() error {
			if spoke.Stats().Requests[simulator.ClusterVersions] < before+2 {
				return errors.New("the agent has not listed and watched again")
			}
			return nil
		})
	})
	spoke.Set(pinnedAndBlocked().Blocked("AfterRelist", "text"))
	cluster.Expect(labels{"upgrade-blocker": "AfterRelist", "state": "current"})

	// A watch that stalls inside an event is given up, so the change comes with the next list.
	stalled, stalledSpoke := addCurrent(scene, "mid-event")
	lists := stalledSpoke.Stats().Requests[simulator.ClusterVersions]
	stalledSpoke.SetFault(simulator.ClusterVersions, simulator.OnWatch(simulator.StallMidBody))
	wait.Eventually(t, func() error {
		if stalledSpoke.Stats().Requests[simulator.ClusterVersions] < lists+2 {
			return errors.New("the stalling watch is not open yet")
		}
		return nil
	})
	stalledSpoke.Set(pinnedAndBlocked().Blocked("AfterTheStall", "text"))
	defer stalled.Expect(labels{"upgrade-blocker": "AfterTheStall"})

	tests := map[string]struct {
		fault  simulator.RequestFault
		reason string
	}{
		"gone":      {simulator.GoneEvent, "WatchBroken"},
		"empty":     {simulator.Body(""), "WatchBroken"},
		"garbage":   {simulator.Body("][\n"), "Garbled"},
		"nameless":  {simulator.Body(`{"type":"MODIFIED","object":{}}`), "Garbled"},
		"endless":   {simulator.Endless(200, `{"type":"MODIFIED","object":{"items":[`, "0,"), "TooLarge"},
		"forbidden": {simulator.Status(403), "Forbidden"},
	}
	clusters, spokes, start := map[string]*testbed.Cluster{}, map[string]*simulator.Spoke{}, time.Now()
	for name, test := range tests {
		clusters[name], spokes[name] = addCurrent(scene, name)
		spokes[name].SetFault(simulator.ClusterVersions, simulator.OnWatch(test.fault))
	}
	for name, test := range tests {
		clusters[name].ExpectReport(report.Partial, test.reason, "ClusterVersion")
		clusters[name].ExpectExactly(facts("partial"))
		if requests := spokes[name].Stats().Requests[simulator.ClusterVersions]; requests > 2*(attemptsAllowed(start)+2) {
			t.Errorf("%s: %d requests", name, requests)
		}
	}
	for name := range tests {
		must(t, spokes[name].Heal())
	}
	for name := range tests {
		clusters[name].ExpectExactly(facts("current"))
	}
}

func TestUnreadableOperatorsDelayNothingAndAreNotForgotten(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--refresh-interval=3s")
	blockedBy := func(reason string, operators ...string) *fixture.Spoke {
		return pinnedAndBlocked().Blocked(reason, "Blocked by "+reason, operators...)
	}
	spoke := scene.Simulate(blockedBy("First", "storage"))
	cluster := scene.Add("c", spoke.Kubeconfig())
	expect := func(problem string, operators ...string) {
		t.Helper()
		wait.Eventually(t, func() error {
			if got := cluster.Report().Upgrade; !slices.Equal(got.BlockingOperators, operators) || !strings.Contains(got.OperatorsProblem, problem) {
				return fmt.Errorf("the report has %q and %q", got.BlockingOperators, got.OperatorsProblem)
			}
			return nil
		})
	}
	cluster.Expect(labels{"state": "current"})
	expect("", "storage")
	spoke.Set(blockedBy("First", "network"))
	expect("", "network")

	release := make(chan struct{})
	spoke.SetFault(simulator.ClusterOperators, simulator.Until(release))
	spoke.Set(blockedBy("Second", "network"))
	cluster.Expect(labels{"upgrade-blocker": "Second", "state": "current"})

	spoke.SetFault(simulator.ClusterOperators, simulator.Status(403))
	close(release)
	expect("forbidden", "network")
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{"state": "current"}))
	expect("forbidden", "network")
}

func TestNodeLimits(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	withWorkers := func(count int, zoneOf func(int) string) *fixture.Spoke {
		objects := pinnedAndBlocked()
		for i := range count {
			objects.WithWorkers(zoneOf(i))
		}
		return objects
	}
	ownZone := func(i int) string { return fmt.Sprintf("edge-%s-%d", strings.Repeat("x", 50), i) }

	// Five hundred zones do not fit in a report, yet each keeps its label through an outage.
	spoke := scene.Simulate(withWorkers(500, ownZone))
	cluster := scene.Add("edge", spoke.Kubeconfig())
	want := facts("current")
	for i := range 500 {
		want["zone/"+ownZone(i)] = "workers"
	}
	cluster.ExpectExactly(want)
	must(t, spoke.SetNetwork(simulator.Refuse))
	cluster.ExpectExactly(want.With(labels{"state": "unreachable"}))

	for limit, objects := range map[string]*fixture.Spoke{
		"over 10000 nodes": withWorkers(10_000, func(int) string { return fixture.ZoneB }),
		"over 1000 zones":  withWorkers(1000, ownZone),
	} {
		cluster := scene.Add(strings.ReplaceAll(limit, " ", "-"), scene.Simulate(objects).Kubeconfig())
		cluster.ExpectReport(report.Partial, "TooLarge", limit)
		cluster.Expect(labels{"upgradeable": "false", "zone-state": ""})
	}
}

func TestValuesThatNoRealServerWouldStore(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	objects := fixture.NewSpoke("Galactic/Cluster!", "zone one", "zone one", "zone one").WithWorkers("☃", strings.Repeat("z", 5000)).
		Running("not\x00a version").Blocked("***", "text")
	scene.Add("c", scene.Simulate(objects).Kubeconfig()).ExpectExactly(labels{
		"state": "current", "upgradeable": "false", "hive": "true", "upgrade-blocker": "Unspecified", "version": "not-a-version", "updating": "false",
		"zone-state": "pinned", "pinned-zone": "zone-one", "survives-zone-loss": "false",
		"zone/zone-one": "quorum", "zone/unnamed": "workers", "zone/" + strings.Repeat("z", 63): "workers",
		"topology": "Galactic-Cluster", "etcd-scaling-strategy": "HAScalingStrategy", "etcd-safe-to-scale": "true", "replace-ready": "true",
		"upgrade-ready": "false", "cause/NotUpgradeable": "act", "patch-ready": "no-target", "channel": "stable-4.19", "update-state": "idle",
	})
}
