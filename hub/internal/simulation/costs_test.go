package simulation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// docs/scale.md quotes the counts of writes in this file.

// course is a cluster whose operators, nodes and pools change one by one.
type course struct {
	*cluster
	names   map[*resource][]string
	objects map[*resource][]string
}

func runCourse(t *testing.T, writes int, play func(*course)) {
	t.Helper()
	unread(t, func(cluster *cluster) {
		c := &course{cluster, map[*resource][]string{}, map[*resource][]string{}}
		for i := range 3 {
			c.node(fmt.Sprint("master-", i), "master", true)
		}
		c.node("worker-0", "worker", true)
		c.pool("master", 1, 1, 3)
		c.pool("worker", 1, 1, 1)
		c.start()
		c.after(time.Minute, "upgrade-ready=true")
		c.expectWrites(writes, func() { play(c) })
	})
}

func (c *course) put(r *resource, name, object string) {
	i := 0
	for i < len(c.names[r]) && c.names[r][i] != name {
		i++
	}
	if i == len(c.names[r]) {
		c.names[r], c.objects[r] = append(c.names[r], name), append(c.objects[r], "")
	}
	c.objects[r][i] = object
	c.serve(r, c.objects[r]...)
	// Changes on a real cluster never share an instant.
	time.Sleep(100 * time.Millisecond)
}

func (c *course) operator(name, kind, status string) {
	c.put(operators, name, fmt.Sprintf(`{"metadata":{"name":%q},"status":{"conditions":[%s]}}`, name, conditionNow(kind, status, time.Now().String())))
}

// pool takes the numbers of its wanted and its present configuration.
func (c *course) pool(name string, wanted, present, machines int) {
	c.put(pools, name, fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"configuration":{"name":"%d"}},"status":{"configuration":{"name":"%d"},"machineCount":%d}}`,
		name, wanted, present, machines))
}

func (c *course) node(name, role string, ready bool) { c.put(nodes, name, nodeNow(name, role, ready)) }

func nodeNow(name, role string, ready bool) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"creationTimestamp":%q,"labels":{"node-role.kubernetes.io/%s":"","topology.kubernetes.io/zone":%q}},
		"spec":{"unschedulable":%t},"status":{"conditions":[%s]}}`,
		name, timestamp(), role, zoneA, !ready, conditionNow("Ready", map[bool]string{true: "True", false: "False"}[ready], ""))
}

// boot has a node be not Ready for three minutes, as when it joins or reboots.
func (c *course) boot(name, role string) {
	c.node(name, role, false)
	time.Sleep(3 * time.Minute)
	c.node(name, role, true)
}

// update has its pool's rollout cordon a node, and reboot it for three minutes.
func (c *course) update(name, role string) {
	const annotations = `"annotations":{"machineconfiguration.openshift.io/currentConfig":"rendered-%[1]s-1",
		"machineconfiguration.openshift.io/desiredConfig":"rendered-%[1]s-2"},"labels"`
	c.put(nodes, name, strings.Replace(nodeNow(name, role, false), `"labels"`, fmt.Sprintf(annotations, role), 1))
	time.Sleep(3 * time.Minute)
	c.node(name, role, true)
}

func (c *course) etcdSays(message string) {
	c.serve(etcds, strings.Replace(etcds.objects(c.now())[0], "3 members are available", message, 1))
}

func TestAnOperatorThatFlapsForAnHourCostsTwoWrites(t *testing.T) {
	runCourse(t, 2, func(c *course) {
		for range 60 {
			c.operator("dns", "Degraded", "True")
			c.after(20*time.Second, "upgrade-ready=false")
			c.operator("dns", "Degraded", "False")
			c.after(40*time.Second, "upgrade-ready=false")
		}
		c.after(81*time.Second, "upgrade-ready=true")
	})
}

func TestAutoscalingCostsNoWrite(t *testing.T) {
	runCourse(t, 0, func(c *course) {
		for i := range 30 {
			c.pool("worker", 1, 1, 2+i)
			c.boot(fmt.Sprint("scaled-", i), "worker")
		}
		for i := range 30 {
			c.serve(nodes, c.objects[nodes][:len(c.objects[nodes])-1-i]...)
			c.pool("worker", 1, 1, 30-i)
			time.Sleep(time.Minute)
		}
	})
}

func TestWhatAWholeUpdateCosts(t *testing.T) {
	for name, test := range map[string]struct {
		// bumpy has every third operator be unavailable for part of its turn, and etcd lose each member in its reboot.
		bumpy  bool
		writes int
	}{"smooth": {false, 17}, "bumpy": {true, 48}} {
		t.Run(name, func(t *testing.T) {
			runCourse(t, test.writes, func(c *course) {
				const version = `{"metadata":{"name":"version"},"spec":{"clusterID":"id-of-c","channel":"stable-4.19"},"status":{"desired":{"version":"4.19.3"},
					"history":[{"version":"4.19.3","startedTime":%q,%s},{"state":"Completed","version":"4.18.1"}],"conditions":[%s]}}`
				began, progressing := timestamp(), conditionNow("Progressing", "True", "DONE of 33 done")
				for i := range 33 {
					c.serve(versions, fmt.Sprintf(version, began, `"state":"Partial"`, strings.Replace(progressing, "DONE", fmt.Sprint(i), 1)))
					name := fmt.Sprint("operator-", i)
					if c.operator(name, "Progressing", "True"); test.bumpy && i%3 == 0 {
						c.operator(name, "Available", "False")
					}
					c.after(time.Minute, "update-state=control-plane")
					c.operator(name, "Available", "True")
				}
				c.pool("master", 2, 1, 3)
				c.pool("worker", 2, 1, 20)
				for i := range 3 {
					if time.Sleep(3 * time.Minute); test.bumpy {
						c.etcdSays(fmt.Sprintf("2 of 3 members are available, master-%d is unhealthy", i))
						time.Sleep(100 * time.Millisecond)
					}
					c.update(fmt.Sprint("master-", i), "master")
					c.etcdSays("3 members are available")
				}
				c.pool("master", 2, 2, 3)
				c.serve(versions, fmt.Sprintf(version, began, fmt.Sprintf(`"state":"Completed","completionTime":%q`, timestamp()), ""))
				for i := range 20 {
					c.update(fmt.Sprint("worker-", i), "worker")
					c.after(time.Minute, "update-state=nodes")
				}
				c.pool("worker", 2, 2, 20)
				c.after(moment, "update-state=idle upgrade-ready=false")
				c.after(settle, "upgrade-ready=no-target")
			})
		})
	}
}

func TestABudgetCountsAfterFifteenMinutesAndNotAtTheNextRefresh(t *testing.T) {
	runCourse(t, 1, func(c *course) {
		blocking := budgets.objects(truth{causes: []string{"DrainBlocked"}})[0]
		c.serve(budgets, strings.ReplaceAll(blocking, longAgo, fmt.Sprintf(`"lastTransitionTime":%q`, timestamp())))
		c.after(15*time.Minute-5*time.Second, "upgrade-ready=true")
		c.after(11*time.Second, causePrefix+"DrainBlocked=act")
	})
}

func TestAnOptionalSourceThatFailsKeepsItsCauseAndTheState(t *testing.T) {
	runCourse(t, 4, func(c *course) {
		c.operator("dns", "Degraded", "True")
		c.setFault(http.StatusInternalServerError, true, operators)
		time.Sleep(moment)
		c.operator("dns", "Degraded", "False")
		c.after(time.Hour, "state=current "+causePrefix+operatorDown+"=act")
		c.heal()
		c.after(8*time.Minute, "upgrade-ready=true")
	})
}

func TestGatesAreReadWhenUpgradeableChangesAndCountsOfCallsHourly(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		before := c.listsOf(adminGates)
		c.set("NotUpgradeable", true)
		if time.Sleep(moment); c.listsOf(adminGates) != before+1 {
			t.Errorf("%d reads of the gates, want one", c.listsOf(adminGates)-before)
		}
		if time.Sleep(time.Hour); c.listsOf(requestCounts) != 2 {
			t.Errorf("%d lists in an hour, want the first and one more", c.listsOf(requestCounts))
		}
		c.change(func(t *truth) { t.version = "4.18.2" })
		if time.Sleep(moment); c.listsOf(requestCounts) != 3 {
			t.Errorf("%d lists, want another for the new version", c.listsOf(requestCounts))
		}
	})
}

func TestAFlappingBlockerHasTheGatesReadOnceASecond(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.setFault(http.StatusForbidden, true, operators)
		time.Sleep(time.Minute)
		before := c.listsOf(adminGates)
		for i := range 100 {
			c.blockWith(fmt.Sprint("Reason ", i))
			time.Sleep(100 * time.Millisecond)
		}
		if time.Sleep(time.Minute); c.listsOf(adminGates)-before > 13 || !strings.Contains(c.report().Upgrade.OperatorsProblem, "forbidden") {
			t.Errorf("%d reads, and the report has %+v", c.listsOf(adminGates)-before, c.report().Upgrade)
		}
	})
}
