package simulation

import (
	"net/http"
	"strings"
	"testing"
	"time"

	agent "github.com/spokewatch/spokewatch/hub"
)

const (
	operatorDown = "OperatorUnhealthy"
	zoneA, zoneB = "us-east-1a", "us-east-1b"
	pinZone      = "spokewatch.io/pin-zone"
)

var heldByOperator = labels{causePrefix + operatorDown: "act"}

// scenario starts from a healthy cluster with a ManagedCluster, whose gates an agent has opened.
func scenario(t *testing.T, steps func(*cluster, *process)) {
	t.Helper()
	simulate(t, 1, func(w *world) {
		c, leader := w.add("c", true), w.start()
		time.Sleep(2 * time.Minute)
		c.expect(open)
		steps(c, leader)
	})
}

// drift moves the control plane out of its pinned zone.
func (c *cluster) drift() {
	c.change(func(t *truth) { t.zone = zoneB })
	time.Sleep(time.Second)
	c.expect(labels{pinLabel: zoneA, "spokewatch.io/zone-state": "drifted"})
}

// awaitResync returns the labels that came with the echo.
func (c *cluster) awaitResync() labels {
	c.t.Helper()
	token := c.resync()
	for range 60_000 {
		if stored := c.get(c.key); stored.Annotations["spokewatch.io/resynced"] == token {
			return stored.Labels
		}
		time.Sleep(time.Millisecond)
	}
	c.t.Fatal("the resync was not answered in a minute")
	return nil
}

func TestAnAgentThatIsKilledSoonAfterEachTakeoverKeepsNoGateOpen(t *testing.T) {
	scenario(t, func(dead *cluster, leader *process) {
		well := dead.add("well", true)
		time.Sleep(time.Second)
		leader.kill()
		dead.setOutage(blackHole)
		for end := time.Now().Add(7 * time.Minute); time.Now().Before(end); leader.kill() {
			leader = dead.start()
			time.Sleep(20 * time.Second)
		}
		time.Sleep(30 * time.Second)
		dead.expect(closed)
		well.expect(open)
	})
}

func TestANewHolderHasTheWholeAllowance(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		leader.kill()
		time.Sleep(4 * time.Minute)
		c.changeHub("withholds Secrets", func(h *hub) { h.withholdsSecrets = true })
		c.start(func(flags *agent.Options) { flags.UnreachableAfter = 2 * time.Minute })
		time.Sleep(80 * time.Second)
		c.expect(open)
	})
}

func TestAnAgentThatMayNotPatchKeepsNoGateOpen(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.changeHub("forbids the agents to patch", func(h *hub) { h.forbidsAgents = true })
		c.set(operatorDown, true)
		time.Sleep(staleAfter + 40*time.Second)
		c.expect(closed)
		c.changeHub("is well", func(h *hub) { h.forbidsAgents = false })
		time.Sleep(6 * time.Minute)
		c.expect(labels{stateLabel: "current", upgradeReady: "false"})
	})
}

func TestARefusedMirrorCostsItsClusterDeploymentNothing(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.changeHub("refuses the mirror", func(h *hub) { h.refusesMirror = true })
		c.set(operatorDown, true)
		time.Sleep(time.Second)
		before := c.get(c.key)
		time.Sleep(20 * time.Minute)
		c.expectOn(c.managed, closed)
		if c.get(c.key) != before {
			t.Error("the ClusterDeployment has been written to")
		}
	})
}

func TestA404DoesNotEndACause(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.set(operatorDown, true)
		c.do(func() { c.once[operators] = http.StatusNotFound })
		if got := c.awaitResync(); got[upgradeReady] != "false" {
			t.Errorf("the resync was answered with %v", got)
		}
		c.setFault(http.StatusNotFound, true, operators)
		time.Sleep(10 * time.Minute)
		c.expect(heldByOperator)

		c.heal()
		c.awaitResync()
		c.failOnce(http.StatusNotFound, operators)
		time.Sleep(3 * time.Second)
		c.set(operatorDown, false)
		time.Sleep(settle + time.Second)
		c.expect(open)
	})
}

func TestACauseThatWasReadIsPublishedAndSettles(t *testing.T) {
	// Each returns once the cause has come and gone, and the agent can write.
	for name, glimpse := range map[string]func(*cluster, *process){
		"just before the link dies": func(c *cluster, _ *process) {
			c.set(operatorDown, true)
			time.Sleep(time.Nanosecond)
			c.setOutage(refused)
			c.set(operatorDown, false)
			time.Sleep(time.Second)
			c.heal()
		},
		"just before SIGTERM": func(c *cluster, leader *process) {
			c.set(operatorDown, true)
			time.Sleep(time.Nanosecond)
			leader.stop()
			c.set(operatorDown, false)
			c.start()
		},
		"while a first write waits": func(c *cluster, leader *process) {
			leader.stop()
			c.setFault(hangs, true, requestCounts)
			c.start()
			time.Sleep(time.Second)
			c.set(operatorDown, true)
			c.set(operatorDown, false)
			c.heal()
		},
		"before the cluster has shown its id": func(c *cluster, leader *process) {
			leader.stop()
			c.setFault(http.StatusInternalServerError, true, versions)
			c.set(operatorDown, true)
			c.start()
			time.Sleep(time.Second)
			c.expect(closed)
			c.set(operatorDown, false)
			c.heal()
		},
		"while the hub is silent for longer than it takes to settle": func(c *cluster, _ *process) {
			c.changeHub("forbids the agents to patch", func(h *hub) { h.forbidsAgents = true })
			c.set(operatorDown, true)
			c.set(operatorDown, false)
			time.Sleep(90 * time.Second)
			c.changeHub("is silent", func(h *hub) { h.forbidsAgents, h.silent = false, true })
			time.Sleep(80 * time.Second)
			c.changeHub("answers again", func(h *hub) { h.silent = false })
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster, leader *process) {
				glimpse(c, leader)
				time.Sleep(time.Minute)
				c.expect(heldByOperator)
				time.Sleep(2 * time.Minute)
				c.expect(open)
			})
		})
	}
}

func TestACauseThatOnlyALabelNamesOutlivesItsAgent(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		// A busy writer lets through only the labels that close gates, and the report stays behind.
		c.running.Go(func() {
			for range 2000 {
				c.edit("", func(o *object) { o.Generation++ })
				time.Sleep(time.Millisecond)
			}
		})
		c.set("EtcdUnhealthy", true)
		time.Sleep(time.Second)
		leader.kill()
		want := labels{causePrefix + "EtcdUnhealthy": "act", safeToScale: "false"}
		c.expect(want)
		if report := c.get(c.key).Annotations[reportKey]; strings.Contains(report, "EtcdUnhealthy") {
			t.Fatalf("the report has kept up with the labels: %s", report)
		}
		c.setOutage(refused)
		c.setFault(http.StatusForbidden, true, namespace)
		c.start()
		for _, outage := range []fault{refused, healthy} {
			c.setOutage(outage)
			time.Sleep(10 * time.Minute)
			c.expect(want)
		}
	})
}

func TestAResyncWaitsOutOne429(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		for _, r := range resources {
			time.Sleep(15 * time.Second)
			c.do(func() { c.once[r] = http.StatusTooManyRequests })
			if got := c.awaitResync(); got[stateLabel] != "current" || got[upgradeReady] != "true" {
				t.Errorf("with a 429 for %s, the resync was answered with %v", r.name, got)
			}
		}
	})
}

func TestAReplacedObjectKeepsItsPin(t *testing.T) {
	for name, test := range map[string]struct {
		managed bool
		replace func(*cluster, *process)
	}{
		"many times beside a busy writer": {false, func(c *cluster, _ *process) {
			c.running.Go(func() { c.keepBusy(time.Minute) })
			for i := range 200 {
				c.set(operatorDown, i%2 == 0)
				c.replace()
				time.Sleep(7 * c.latency("replace"))
			}
		}},
		"by force":                     {false, func(c *cluster, _ *process) { c.recreate(0) }},
		"by force, after nine minutes": {false, func(c *cluster, _ *process) { c.recreate(9 * time.Minute) }},
		"by force, with a slow version": {false, func(c *cluster, _ *process) {
			c.setFault(hangs, false, versions)
			c.recreate(0)
			time.Sleep(time.Minute)
			c.heal()
		}},
		"by force, with a version that is refused": {true, func(c *cluster, _ *process) {
			c.setFault(http.StatusForbidden, true, versions)
			c.recreate(time.Second)
			time.Sleep(time.Minute)
			c.expectOn(c.managed, labels{pinLabel: zoneA})
			c.heal()
		}},
		"by force twice, with nodes that are refused": {false, func(c *cluster, _ *process) {
			c.setFault(http.StatusForbidden, true, nodes)
			for range 2 {
				c.recreate(time.Second)
				time.Sleep(2 * time.Minute)
			}
			c.heal()
		}},
		"during a restart":          {true, func(c *cluster, leader *process) { leader.stop(); c.replace(); c.start() }},
		"by force during a restart": {true, func(c *cluster, leader *process) { leader.stop(); c.recreate(0); c.start() }},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(w *world) {
				c, leader := w.add("c", test.managed), w.start()
				time.Sleep(2 * time.Minute)
				c.drift()
				test.replace(c, leader)
				time.Sleep(3 * time.Minute)
				c.expect(labels{pinLabel: zoneA, "spokewatch.io/zone-state": "drifted"})
			})
		})
	}
}

func TestANamesakeGivesNoPinToAnotherClusterOrAfterTenMinutes(t *testing.T) {
	for name, test := range map[string]struct {
		id  string
		gap time.Duration
	}{"another id": {"rebuilt", time.Minute}, "too late": {"id-of-c", 11 * time.Minute}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(w *world) {
				c := w.add("c", false)
				w.start()
				time.Sleep(time.Second)
				c.drift()
				time.AfterFunc(time.Second, func() {
					c.change(func(t *truth) { t.id = test.id })
					c.do(func() { c.model.of(c).pin = "" })
				})
				c.recreate(test.gap)
				time.Sleep(time.Second)
				c.expect(labels{pinLabel: zoneB})
			})
		})
	}
}

func TestTheWrongClustersPinGoesWithItsOtherFacts(t *testing.T) {
	simulate(t, 1, func(w *world) {
		c, wrong := w.add("c", true), w.newSpoke("wrong")
		wrong.change(func(t *truth) { t.zone, t.causes = zoneB, []string{operatorDown} })
		c.setSecret(wrong)
		c.do(func() { c.model.of(c).ownsNothing, c.leadsTo = true, c.spoke })
		// The model would rightly object to any gate that is open on the wrong cluster's word.
		wrong.change(func(t *truth) { t.causes = []string{operatorDown, "NotUpgradeable", "EtcdUnhealthy"} })
		w.start()
		time.Sleep(time.Second)
		c.expect(labels{pinLabel: zoneB})

		c.setSecret(c.spoke)
		time.Sleep(time.Second)
		c.expect(labels{pinLabel: zoneA, "zone.spokewatch.io/" + zoneB: "", causePrefix + operatorDown: ""})
		c.expect(open)
	})
}

func TestAPinRequestIsReadAsPeopleWriteIt(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.drift()
		for _, step := range []struct{ request, pin, state string }{
			{"false", zoneA, "drifted"}, {"US-EAST-1B", zoneB, "pinned"}, {" None\n", "", "disabled"}, {"False", "", "disabled"},
		} {
			c.annotate(pinZone, step.request)
			time.Sleep(time.Minute)
			c.expect(labels{pinLabel: step.pin, "spokewatch.io/zone-state": step.state})
			if problem := c.report().Zones.RequestProblem; strings.EqualFold(step.request, "false") != strings.Contains(problem, "set it to none") {
				t.Errorf("for %q the report says %q", step.request, problem)
			}
		}
		c.expectEvent("InvalidPinZone")
	})
}

func TestFactsThatNoAgentReadAreNotMirrored(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		leader.stop()
		c.setOutage(refused)
		c.recreate(0)
		handWritten := labels{versionLabel: "9.9.9", "spokewatch.io/upgrade-target": "9.10.0", causePrefix + "Failing": "act"}
		c.edit("writes facts by hand", func(o *object) { o.Labels = merged(o.Labels, pointers(handWritten)) })
		c.start()
		time.Sleep(time.Minute)
		c.expectOn(c.key, handWritten)
		c.expectOn(c.managed, labels{stateLabel: "unreachable", versionLabel: "4.18.1", "spokewatch.io/upgrade-target": "4.19.3", causePrefix + "Failing": ""})
	})
}

func TestARecreatedClusterRenewsNoAllowance(t *testing.T) {
	simulate(t, 1, func(w *world) {
		c := w.add("c", true)
		w.start()
		time.Sleep(time.Minute)
		w.changeHub("refuses the mirror", func(hub *hub) { hub.refusesMirror = true })
		c.set(operatorDown, true)
		time.Sleep(3 * time.Minute)
		c.recreate(40 * time.Second)
		time.Sleep(150 * time.Second)
		c.expectOn(c.managed, labels{stateLabel: "stale"})
	})
}

func TestTheWatchdogClosesALoneGateOutsideEverySelector(t *testing.T) {
	simulate(t, 1, func(w *world) {
		c := w.add("c", false)
		w.start(func(flags *agent.Options) { flags.Selector = "fleet=theirs" })
		c.edit("opens a gate", func(o *object) { o.Labels[upgradeReady] = "true" })
		time.Sleep(staleAfter + 5*time.Second)
		c.expect(closed)
	})
}

func TestTwoAgentsThatDisagreeLeaveTheGateClosed(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.set(operatorDown, true)
		c.start(canary)
		for i := range 10 {
			c.change(func(t *truth) { t.version = []string{"4.18.2", "4.18.3"}[i%2] })
			time.Sleep(5 * time.Minute)
			c.expect(labels{upgradeReady: "false", versionLabel: c.now().version})
		}
		c.expectEvent("TwoWriters")
		if patches := c.patches(); patches > 30 {
			t.Errorf("%d patches for ten changes to two objects", patches)
		}
		leader.stop()
		time.Sleep(15 * time.Second)
		c.expect(labels{upgradeReady: "true", causePrefix + operatorDown: "accepted"})
	})
}

func TestTwoAgentsThatAgreeReopenAGate(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.start(func(flags *agent.Options) { flags.Selector = "fleet=ours" })
		c.set(operatorDown, true)
		time.Sleep(time.Minute)
		c.set(operatorDown, false)
		time.Sleep(settle + time.Second)
		c.expect(open)
	})
}

func TestAnAgentReopensOnlyOnceForEachTimeThatItClosed(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.start(func(flags *agent.Options) { flags.Selector, flags.Settle = "fleet=ours", 2*settle })
		for range 30 {
			// The second agent closes the gate again as soon as the first has opened it. The model watches who reopens it.
			c.set(operatorDown, true)
			time.Sleep(time.Second)
			c.set(operatorDown, false)
			time.Sleep(settle + time.Minute)
			c.expect(labels{upgradeReady: "false"})
			time.Sleep(settle)
		}
	})
}

func TestACopyThatIsKnownToBeOldDecidesNothing(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.edit("removes the pin", func(o *object) { delete(o.Labels, pinLabel) })
		for c.get(c.key).pin() == "" {
			time.Sleep(time.Millisecond / 2)
		}
		c.do(func() { leader.stuck = true })
		c.changeHub("is silent", func(hub *hub) { hub.silent = true })
		c.change(func(t *truth) { t.zone = zoneB })
		time.Sleep(30 * time.Second)
		c.changeHub("answers again", func(hub *hub) { hub.silent = false })
		time.Sleep(time.Minute)
		c.expect(labels{pinLabel: zoneA, "spokewatch.io/zone-state": "drifted"})
	})
}

func TestAnAgentThatCannotSeeTheHubKeepsNoGateOpen(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.do(func() { leader.stuck = true })
		c.changeHub("throttles lists", func(hub *hub) { hub.throttlesLists = true })
		c.change(func(t *truth) { t.version = "4.18.2" })
		time.Sleep(time.Minute)
		c.set(operatorDown, true)
		time.Sleep(staleAfter + time.Minute)
		c.expect(closed)
	})
}

func TestAnAgentTakesItsOwnOldReportForNoRivals(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.set(operatorDown, true)
		time.Sleep(time.Second)
		leader.stop()
		c.start()
		for _, version := range []string{"4.18.2", "4.18.3", "4.18.4"} {
			time.Sleep(time.Minute)
			// The cache shows these one by one, for some time after the agent has read past them and written.
			for range 100 {
				c.edit("", func(o *object) { o.Generation++ })
			}
			c.change(func(t *truth) { t.version = version })
		}
		c.set(operatorDown, false)
		time.Sleep(settle + time.Second)
		c.expect(open)
	})
}

func TestOneBadAnswerJustBeforeAShortOutageWritesNothing(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		before := c.patches()
		c.failOnce(garbage, operators)
		time.Sleep(200 * time.Millisecond)
		c.setOutage(blackHole)
		time.Sleep(20 * time.Second)
		c.heal()
		time.Sleep(2 * time.Minute)
		if patches := c.patches() - before; patches > 0 {
			t.Errorf("%d patches, want none", patches)
		}
	})
}
