package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	agent "github.com/spokewatch/spokewatch/hub"
)

const updateState = "spokewatch.io/update-state"

// worker is a node of a pool that has configurations "old" and "new".
func worker(name, current, desired string, cordoned bool) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"machineconfiguration.openshift.io/currentConfig":"rendered-worker-%s",
		"machineconfiguration.openshift.io/desiredConfig":"rendered-worker-%s"}},"spec":{"unschedulable":%t},
		"status":{"conditions":[{"type":"Ready","status":"True",%s}]}}`, name, current, desired, cordoned, longAgo)
}

// roll has the worker pool on its way to a new configuration, with one node that is given.
func (c *cluster) roll(updated, machines int, node string) {
	c.change(func(t *truth) {
		t.workers = []string{node}
		t.pool = fmt.Sprintf(`{"metadata":{"name":"worker"},"spec":{"configuration":{"name":"new"}},
			"status":{"configuration":{"name":"old"},"machineCount":%d,"updatedMachineCount":%d}}`, machines, updated)
	})
}

// expectNoWrite runs the steps, and then lets a minute pass.
func (c *cluster) expectNoWrite(steps func()) {
	c.t.Helper()
	before := c.patches()
	steps()
	if time.Sleep(time.Minute); c.patches() != before {
		c.t.Fatalf("there were %d writes", c.patches()-before)
	}
}

func stallAfter(d time.Duration) func(*agent.Options) {
	return func(o *agent.Options) { o.StallAfter = d }
}

func TestARolloutThatMovesWritesNothingAndNeverStalls(t *testing.T) {
	simulate(t, 1, func(w *world) {
		c := w.add("c", false)
		w.start(stallAfter(15 * time.Minute))
		c.roll(0, 4, worker("w", "old", "old", false))
		time.Sleep(time.Minute)
		c.expect(labels{updateState: "nodes", "spokewatch.io/nodes-behind": "true"})
		c.expectNoWrite(func() {
			for done := range 3 {
				name := fmt.Sprint("w", done)
				c.roll(done, 4, worker(name, "old", "new", true))
				time.Sleep(10 * time.Minute)
				c.roll(done+1, 4, worker(name, "new", "new", false))
				time.Sleep(5 * time.Second)
			}
		})
	})
}

func TestARolloutThatACordonHoldsStallsUntilTheNextProgress(t *testing.T) {
	simulate(t, 1, func(w *world) {
		c, leader := w.add("c", false), w.start(stallAfter(30*time.Minute))
		held := worker("gpu-3", "old", "old", true)
		c.roll(1, 3, held)
		time.Sleep(4 * time.Minute)
		c.expect(labels{updateState: "nodes", causePrefix + "NodeUnavailable": ""})
		time.Sleep(2 * time.Minute)
		c.expect(labels{causePrefix + "NodeUnavailable": "act"})

		// A node that joins is no progress, and time in which the agent cannot see does not count.
		c.roll(1, 4, held)
		time.Sleep(time.Minute)
		c.roll(2, 4, held)
		c.setOutage(refused)
		time.Sleep(30 * time.Minute)
		c.expect(labels{updateState: "nodes"})
		c.heal()
		time.Sleep(21 * time.Minute)
		c.expect(labels{updateState: "nodes"})
		time.Sleep(7 * time.Minute)
		c.expect(labels{updateState: "stalled"})
		c.expectEvent("UpdateStalled")
		if waiting := c.report().Readiness.Update.WaitingOn; !strings.HasPrefix(waiting, "node gpu-3 (cordoned since ") {
			t.Fatalf("it waits on %q", waiting)
		}

		c.expectNoWrite(func() {
			leader.stop()
			w.start(stallAfter(30 * time.Minute))
			time.Sleep(6 * time.Minute)
		})
		c.roll(3, 4, held)
		time.Sleep(time.Minute)
		c.expect(labels{updateState: "nodes"})
		c.expectEvent("UpdateResumed")
	})
}

func TestACauseThatHasComeAndGoneLeavesATrace(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		for range 6 {
			c.set(operatorDown, true)
			time.Sleep(time.Minute)
			c.set(operatorDown, false)
			time.Sleep(3 * time.Minute)
		}
		for _, reason := range []string{"CauseFound", "CauseEnded", "VerdictChanged"} {
			c.expectEvent(reason)
		}
		history := c.report().History
		if len(history) != 10 {
			t.Fatalf("the history is %v", history)
		}
		began, ended := history[8], history[9]
		got := fmt.Sprint(began.To, began.About, ended.To, ended.At.Sub(began.At).Round(time.Minute))
		if want := "map[OperatorUnhealthy:act patch-ready:false upgrade-ready:false]dnsmap[OperatorUnhealthy:gone patch-ready:true upgrade-ready:true] 3m0s"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		c.expectNoWrite(func() {
			leader.stop()
			c.start()
		})
	})
}
