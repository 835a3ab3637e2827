package simulation

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	agent "github.com/spokewatch/spokewatch/hub"
)

const (
	resynced = "spokewatch.io/resynced"
	facts    = "upgradeable=true version=4.18.1 pinned-zone=us-east-1a etcd-safe-to-scale=true"
)

func TestWhatEachFaultLeadsTo(t *testing.T) {
	for _, test := range []struct {
		on            []*resource
		fault         fault
		state, reason string
	}{
		{[]*resource{versions}, http.StatusForbidden, "partial", "Forbidden"},
		{[]*resource{versions}, hangs, "partial", "Timeout"},
		{[]*resource{nodes}, http.StatusInternalServerError, "partial", "ServerError"},
		{[]*resource{nodes}, garbage, "partial", "Garbled"},
		{[]*resource{etcds}, http.StatusNotFound, "partial", "NotFound"},
		{[]*resource{namespace}, http.StatusForbidden, "partial", "Forbidden"},
		{[]*resource{infrastructure}, garbage, "partial", "Garbled"},
		{[]*resource{operators}, http.StatusForbidden, "current", "AllSourcesRead"},
		{[]*resource{operators}, hangs, "current", "AllSourcesRead"},
		{[]*resource{etcds}, http.StatusUnauthorized, "unauthorized", "Unauthorized"},
		{resources, http.StatusForbidden, "unauthorized", "Forbidden"},
		{resources, http.StatusNotFound, "partial", "NotFound"},
		{resources, http.StatusServiceUnavailable, "unreachable", "ServerError"},
		{resources, hangs, "unreachable", "Timeout"},
	} {
		t.Run(test.on[0].name+" "+test.state+" "+test.reason, func(t *testing.T) {
			scenario(t, func(c *cluster, _ *process) {
				c.setFault(test.fault, true, test.on...)
				c.after(5*time.Minute, facts+" upgrade-ready=unknown state="+test.state)
				c.expectReason(test.reason)
				c.expectWrites(0, func() { time.Sleep(10 * time.Minute) })
				c.heal()
				time.Sleep(6 * time.Minute)
				c.expect(open)
			})
		})
	}
}

func TestOneOutageInTwoFormsIsOneWriteUnlessAResyncAsks(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.setOutage(refused)
		c.after(time.Minute, "state=unreachable")
		c.setOutage(blackHole)
		c.expectWrites(0, func() { time.Sleep(10 * time.Minute) })
		c.awaitResync()
		c.expectReason("Timeout")
	})
}

func TestASlowSourceHoldsUpAFirstWriteForThreeSeconds(t *testing.T) {
	unread(t, func(c *cluster) {
		c.setFault(hangs, false, nodes)
		c.start()
		c.after(2900*time.Millisecond, "state=")
		c.after(400*time.Millisecond, "state=partial version=4.18.1 pinned-zone=")
		c.expectReason("SlowSource")
	})
}

func TestAHostedClusterNeedsNoEtcdAndNoPools(t *testing.T) {
	unread(t, func(c *cluster) {
		c.setTopology("External")
		c.setFault(http.StatusNotFound, false, etcds, namespace, pools)
		leader := c.start()
		c.after(moment, "state=current upgrade-ready=true patch-ready=true")
		leader.stop()
		c.start()
		c.expectWrites(0, func() { time.Sleep(20 * time.Minute) })
	})
}

func TestASourceIsReadAsSoonAsTheClusterProvesToNeedIt(t *testing.T) {
	for _, was := range []string{"External", "SingleReplica"} {
		unread(t, func(c *cluster) {
			c.setTopology(was)
			leader := c.start()
			c.after(moment, "upgrade-ready=true")
			leader.stop()
			c.setTopology("HighlyAvailable")
			c.set("DrainBlocked", true)
			c.start()
			c.after(2*moment, "state=current topology=HighlyAvailable "+causePrefix+"DrainBlocked=act")
		})
	}
}

func TestAProbeNoticesANewTopology(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.setTopology("DualReplica")
		c.after(45*time.Second, "topology=DualReplica")
	})
}

func TestAnAgentThatIsStoppingAnswersNoResync(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		// Bad news that the hub will not take keeps the agent for the whole of its farewell.
		other := c.add("other", true)
		time.Sleep(moment)
		c.changeHub("refuses the mirror", func(h *hub) { h.refusesMirror = true })
		other.set(operatorDown, true)
		time.Sleep(moment)
		time.AfterFunc(moment, func() { c.set("DrainBlocked", true); c.resync() })
		leader.stop()
		if stored := c.get(c.key); stored.Annotations[resynced] != "" {
			t.Fatalf("the resync was answered with upgrade-ready=%s, and nothing was read", stored.Labels[upgradeReady])
		}
		c.start()
		time.Sleep(moment)
		if stored := c.get(c.key); stored.Annotations[resynced] == "" || stored.Labels[upgradeReady] != "false" {
			t.Errorf("the next agent leaves %v", stored.Labels)
		}
	})
}

func TestAnAgentThatIsStoppingPublishesACauseThatClosesNoGate(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.set("PoolPaused", true)
		time.Sleep(moment)
		leader.stop()
		c.setFault(hangs, true, requestCounts)
		c.set(operatorDown, true)
		leader = c.start()
		time.Sleep(time.Second)
		leader.stop()
		c.expect(heldByOperator)
	})
}

func TestAResyncIsAnsweredWhileTheHubFailsTheSecret(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.changeHub("withholds Secrets", func(h *hub) { h.withholdsSecrets = true })
		c.set("DrainBlocked", true)
		if got := c.awaitResync(); got[upgradeReady] == "true" {
			t.Errorf("the resync was answered with %v", got)
		}
	})
}

func TestAClusterThatIsWaitingForMachinesHasHalfAnHour(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.edit("wakes it", func(o *object) { o.Status = []byte(`{"powerState":"WaitingForMachines"}`) })
		c.after(time.Minute, "state=current")
		c.setOutage(refused)
		c.after(time.Minute, "state=hibernating")
		c.after(28*time.Minute, "state=hibernating")
		c.after(2*time.Minute, "state=unreachable")
		leader.stop()
		c.start()
		c.expectWrites(0, func() { time.Sleep(40 * time.Minute) })
		c.heal()
		c.edit("finds its machines up", func(o *object) { o.Status = nil })
		c.after(moment, "state=current")
	})
}

func TestTheHubMayNameANewClusterID(t *testing.T) {
	for name, accept := range map[string]func(*object){
		"in the annotation": func(o *object) { o.Annotations["spokewatch.io/cluster-id"] = "zero, TWO" },
		"in the spec":       func(o *object) { o.Spec = []byte(strings.Replace(string(o.Spec), "id-of-c", "two", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster, _ *process) {
				c.leaveModel()
				c.change(func(t *truth) { t.id, t.causes = "two", []string{"NotUpgradeable"} })
				c.after(moment, "state=misconfigured upgradeable=true")
				c.edit("names the new id", accept)
				c.after(moment, "state=current upgradeable=false")
			})
		})
	}
}

func (c *cluster) storeSecret(data map[string][]byte) {
	c.do(func() {
		c.hub.version++
		c.hub.secrets[c.key.Namespace] = secret{version: c.hub.version, data: data}
		c.announce(c.key)
	})
}

func readerSecret(flags *agent.Options) { flags.CredentialsSecret = "reader" }

func (c *cluster) setAddress(url string) {
	c.edit("sets the address", func(o *object) { o.Status = fmt.Appendf(nil, `{"apiURL":%q}`, url) })
}

func TestWhatACredentialsSecretMayHold(t *testing.T) {
	for reason, test := range map[string]struct{ key, value, address string }{
		"AllSourcesRead":    {"token", "t", "https://c"},
		"NoAddress":         {"token", "t", ""},
		"TokenInvalid":      {"token", "t", "http://c"},
		"KubeconfigMissing": {"other", "t", "https://c"},
		"KubeconfigInvalid": {"kubeconfig", "[", "https://c"},
	} {
		unread(t, func(c *cluster) {
			c.storeSecret(map[string][]byte{test.key: []byte(test.value)})
			c.setAddress(test.address)
			c.start(readerSecret)
			time.Sleep(moment)
			c.expectReason(reason)
		})
	}
}

func TestASecretThatTheHubRefusesIsNamedAndCostsNoFact(t *testing.T) {
	for reason, status := range map[string]int{"SecretMissing": http.StatusNotFound, "SecretForbidden": http.StatusForbidden} {
		scenario(t, func(c *cluster, _ *process) {
			c.do(func() { c.hub.secrets[c.key.Namespace] = secret{refusal: status}; c.announce(c.key) })
			c.after(moment, facts+" state=misconfigured upgrade-ready=unknown")
			c.expectReason(reason)
		})
	}
}

func TestCredentialsAreReportedInTheLastTenthOfTheirLife(t *testing.T) {
	unread(t, func(c *cluster) {
		issue := func() (until time.Time) {
			until = time.Now().Add(50 * time.Minute).Truncate(time.Second)
			claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, time.Now().Unix(), until.Unix()))
			c.storeSecret(map[string][]byte{"token": []byte("eyJhbGciOiJSUzI1NiJ9." + claims + ".c2ln")})
			return until
		}
		expectAfter := func(pause time.Duration, want time.Time) {
			t.Helper()
			if time.Sleep(pause); !c.report().CredentialsExpire.Equal(want) {
				t.Fatalf("the report has %s, want %s", c.report().CredentialsExpire, want)
			}
		}
		until := issue()
		c.setAddress("https://c")
		c.start(readerSecret)
		expectAfter(45*time.Minute-moment, time.Time{})
		expectAfter(moment, until)
		time.Sleep(time.Until(until))
		c.setFault(http.StatusUnauthorized, true, resources...)
		if expectAfter(10*time.Minute, until); strings.Count(c.report().Message, "expired at") != 1 {
			t.Errorf("the message is %q", c.report().Message)
		}
		c.heal()
		issue()
		expectAfter(moment, time.Time{})
	})
}

func TestAWorkerHasFiveMinutesOnce(t *testing.T) {
	const notReady = causePrefix + "NodeNotReady="
	// The node is cordoned too, which is a cause of its own.
	runCourse(t, 4, func(c *course) {
		c.node("worker-0", "worker", false)
		c.after(5*time.Minute-moment, notReady)
		c.after(2*moment, notReady+"act")
		// Its condition is dated afresh, as when it moves between Unknown and False.
		c.node("worker-0", "worker", false)
		c.awaitResync()
		c.after(0, notReady+"act")
		c.node("worker-0", "worker", true)
		c.after(settle+moment, notReady)
	})
}

func TestNoNodeMayBeReplacedWhileOneThatRunsEtcdMayReboot(t *testing.T) {
	const pool = `{"metadata":{"name":%q},"spec":{"paused":%t,"configuration":{"name":%q}},
		"status":{"configuration":{"name":"old"},"machineCount":3,"unavailableMachineCount":%d,"conditions":[{"type":"Updating","status":%q}]}}`
	for name, test := range map[string]struct {
		paused           bool
		target, updating string
		unavailable      int
		busy             bool
	}{
		"at rest":                {target: "old", updating: "False"},
		"about to roll":          {target: "new", updating: "False", busy: true},
		"rolling back":           {target: "old", updating: "True", busy: true},
		"paused just now":        {paused: true, target: "new", updating: "True", busy: true},
		"paused during a drain":  {paused: true, target: "new", updating: "False", unavailable: 1, busy: true},
		"paused with none begun": {paused: true, target: "new", updating: "False"},
	} {
		for role, runsEtcd := range map[string]bool{"master": true, "arbiter": true, "worker": false} {
			t.Run(role+" "+name, func(t *testing.T) {
				unread(t, func(c *cluster) {
					c.serve(pools, fmt.Sprintf(pool, role, test.paused, test.target, test.unavailable, test.updating))
					c.start()
					c.after(moment, fmt.Sprint("replace-ready=", !test.busy || !runsEtcd))
				})
			})
		}
	}
}

func TestDialsBackOffToFiveMinutes(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.setFault(http.StatusServiceUnavailable, true, resources...)
		time.Sleep(time.Hour)
		before := c.listsOf(versions)
		if time.Sleep(time.Hour); c.listsOf(versions)-before < 11 || c.listsOf(versions)-before > 24 {
			t.Errorf("%d attempts in an hour", c.listsOf(versions)-before)
		}
	})
}
