package readiness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// summary gives both verdicts, and then the causes.
func summary(s *readiness.Status) string {
	text := fmt.Sprint(s.Upgrade.Ready, " ", s.Patch.Ready)
	for _, cause := range s.Causes {
		text += " " + string(cause.Name)
	}
	return text
}

func TestHowAStatusMovesInTime(t *testing.T) {
	healthy, unhealthy, disconnected := troubledBy(), troubledBy(readiness.OperatorUnhealthy), readiness.Facts{}
	slow, timingOut, nodeDown, updated := troubledBy(), troubledBy(), troubledBy(), troubledBy()
	slow.APIs = readiness.Source[readiness.APIs]{}
	timingOut.Pools = readiness.Source[readiness.Pools]{Problem: "It timed out.", Passing: true}
	nodeDown.Nodes = new(readiness.NotReadyNode("worker-1", false, start))
	updated.Version, updated.APIs = new(readiness.VersionOf(clusterVersion("4.19.3", "4.20.1"))), slow.APIs
	type step struct {
		second int
		facts  readiness.Facts
		want   string
		// lookAgain is a second too, or 0 for never.
		lookAgain int
	}
	const held = "false false OperatorUnhealthy"
	for name, steps := range map[string][]step{
		"a cause settles":                   {{0, unhealthy, held, 0}, {10, healthy, held, 130}, {129, healthy, held, 130}, {130, healthy, "true true", 0}},
		"a flap begins the wait afresh":     {{0, unhealthy, held, 0}, {10, healthy, held, 130}, {100, unhealthy, held, 0}, {110, healthy, held, 230}},
		"a new connection does not":         {{0, unhealthy, held, 0}, {10, healthy, held, 130}, {99, disconnected, held, 0}, {100, healthy, held, 130}},
		"a worker has five minutes":         {{0, nodeDown, "true true", 300}, {300, nodeDown, "false false NodeNotReady", 0}},
		"a source has the grace to recover": {{0, healthy, "true true", 0}, {10, timingOut, "true true", 40}, {40, timingOut, "unknown unknown", 0}, {41, healthy, "true true", 0}},
		"a source has a minute to answer, over any number of connections": {
			{0, healthy, "true true", 0}, {10, slow, "true true", 70}, {50, disconnected, "true true", 0}, {51, slow, "true true", 70}, {70, slow, "unknown true", 0},
		},
		"no verdict opens before its sources answer": {{0, slow, "unknown true", 0}},
		"nor stands for another release":             {{0, healthy, "true true", 0}, {1, updated, "unknown no-target", 61}},
		"a cause that settles still explains Upgradeable": {
			{0, troubledBy(readiness.AdminAck, readiness.NotUpgradeable), "false true AdminAck", 0},
			{10, troubledBy(readiness.NotUpgradeable), "false true AdminAck", 130},
			{130, troubledBy(readiness.NotUpgradeable), "false true NotUpgradeable", 0},
		},
	} {
		c := newCluster()
		for _, step := range steps {
			c.now = start.Add(time.Duration(step.second) * time.Second)
			got, lookAgain := summary(c.see(step.facts, defaults())), int(max(0, c.lookAgain.Sub(start)).Seconds())
			// A look that is asked for and finds nothing new costs nothing, so only a missing or late one is wrong.
			if got != step.want || step.lookAgain != 0 && lookAgain != step.lookAgain {
				t.Errorf("%s, at %d s: %q and a look at %d s, want %q and %d", name, step.second, got, lookAgain, step.want, step.lookAgain)
			}
		}
	}
}

func TestANewAcceptanceOpensInOneStepAndAWithdrawalClosesAtOnce(t *testing.T) {
	c, facts, accepting := newCluster(), troubledBy(readiness.DrainBlocked), defaults()
	accepting.AcceptAnnotation = "DrainBlocked"
	got := []string{
		summary(c.see(facts, defaults())), summary(c.see(readiness.Facts{}, accepting)), summary(c.see(facts, accepting)),
		summary(c.see(readiness.Facts{}, accepting)), summary(c.see(readiness.Facts{}, defaults())),
	}
	if got := strings.ReplaceAll(strings.Join(got, ", "), " DrainBlocked", ""); got != "false false, false false, true true, true true, false false" {
		t.Errorf("got %s", got)
	}
}

func TestACauseWithNoReportBehindItStaysWhileItsSourceIsUnchecked(t *testing.T) {
	facts, settings := troubledBy(), defaults()
	facts.Budgets = readiness.Source[readiness.Budgets]{Problem: "It is forbidden."}
	settings.Labelled = []readiness.Name{readiness.DrainBlocked, readiness.PoolPaused}
	if got := summary(newCluster().see(facts, settings)); got != "false false DrainBlocked" {
		t.Errorf("got %s", got)
	}
}

func TestWhichCallsCount(t *testing.T) {
	const sweeper = `{"username":"system:kube-controller-manager","requestCount":5}`
	const alice = `{"requestCount":5,"byUser":[{"username":"alice","requestCount":5}]}`
	for _, test := range []struct{ running, kubernetes, removedIn, calls, want string }{
		{"4.18.9", "v1.31.2", "1.32", alice, "called by alice"},
		{"4.18.9", "v1.31.2", "1.33", alice, ""},
		{"5.0.1", "v1.36.2+abc", "1.37", alice, "called by alice"},
		{"5.0.1", "v1.36.2+abc", "1.36", alice, ""},
		{"4.18.9", "v1.31.2", "1.32", `{"requestCount":5,"byUser":[` + sweeper + `]}`, ""},
		{"4.18.9", "v1.31.2", "1.32", `{"requestCount":6,"byUser":[` + sweeper + `]}`, "called by users that the cluster does not list"},
	} {
		facts := troubledBy()
		apis, _ := readiness.NewAPIs(test.kubernetes)
		facts.Version, facts.APIs.Facts = new(readiness.VersionOf(clusterVersion(test.running))), new(apis.With(calledAPI(test.removedIn, test.calls)))
		got := ""
		if cause := newCluster().see(facts, defaults()).Cause(readiness.RemovedAPIs); cause != nil {
			got = cause.Subjects[0].Detail
		}
		if got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestASpokesTextNeverBecomesPartOfACommand(t *testing.T) {
	facts := troubledBy()
	facts.Gates.Facts.Unacknowledged = []readiness.Subject{{Name: "ack-4.18-'; reboot; '"}, {Name: "ack-4.18-look"}}
	facts.Operators.Facts.Unhealthy = []readiness.Subject{{Name: "$(reboot)"}, {Name: "dns"}}
	status := newCluster().see(facts, defaults())
	for cause, want := range map[readiness.Name]string{
		readiness.AdminAck:          `-p '{"data":{"ack-4.18-look":"true"}}'`,
		readiness.OperatorUnhealthy: "oc describe clusteroperator dns",
	} {
		if got := status.Cause(cause).Advice; !strings.HasSuffix(got, want) {
			t.Errorf("%s: %s", cause, got)
		}
	}
}
