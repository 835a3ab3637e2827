package faults

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// attemptsAllowed is the most that a back-off from 0.75 s can fit in the time, plus the attempt at
// the end of the grace, and one for the switch from a lost connection to a failing one.
func attemptsAllowed(since time.Time) int {
	return int(math.Log2(time.Since(since).Seconds()/0.75+1)) + 3
}

// openingRounds are the reads that need no back-off when a fault begins: one for each of the three
// required watches that ends, and one when the probe first fails.
const openingRounds = 4

// failRequiredFirst fails every new request, and leaves the optional watches to end with the connection.
// One that met a lasting fault ahead of the others would rightly close its gates in a write of its own.
func failRequiredFirst(spoke *simulator.Spoke, fault simulator.RequestFault) {
	spoke.SetFaultKeepingWatches(simulator.All, fault)
	spoke.EndWatches(simulator.ClusterVersions, simulator.Nodes, simulator.Etcds)
}

func TestEachFaultGivesItsStateKeepsTheFactsAndCostsOneWrite(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	elsewhere := scene.Simulate(pinnedAndBlocked())
	tests := []struct {
		name    string
		network simulator.NetworkFault
		request simulator.RequestFault
		state   report.State
		reason  string
		text    string

		cluster *testbed.Cluster
		spoke   *simulator.Spoke
		before  simulator.Stats
		writes  int
	}{
		{name: "refused", network: simulator.Refuse, state: report.Unreachable, reason: "ConnectionRefused", text: "refused"},
		{name: "reset", network: simulator.Reset, state: report.Unreachable, reason: "ConnectionLost", text: "reset"},
		{name: "silent", network: simulator.Silent, state: report.Unreachable, reason: "Timeout", text: "timed out"},
		{name: "not-tls", network: simulator.NotTLS, state: report.Unreachable, reason: "TLSFailure", text: "TLS handshake"},
		{name: "expired", network: simulator.ExpiredCert, state: report.Unreachable, reason: "CertificateExpired", text: "expired"},
		{name: "untrusted", network: simulator.UntrustedCert, state: report.Unreachable, reason: "CertificateUntrusted", text: "unknown authority"},
		{name: "wrong-name", network: simulator.WrongNameCert, state: report.Unreachable, reason: "CertificateUntrusted", text: "another name"},
		{name: "stalled", request: simulator.Stall, state: report.Unreachable, reason: "Timeout", text: "timed out"},
		{name: "stalled-mid-body", request: simulator.StallMidBody, state: report.Unreachable, reason: "Timeout", text: "timed out"},
		{name: "http-401", request: simulator.Status(401), state: report.Unauthorized, reason: "Unauthorized", text: "401"},
		{name: "http-403", request: simulator.Status(403), state: report.Unauthorized, reason: "Forbidden", text: "403"},
		{name: "http-404", request: simulator.Status(404), state: report.Partial, reason: "NotFound", text: "404"},
		{name: "http-410", request: simulator.Status(410), state: report.Unreachable, reason: "ServerError", text: "410"},
		{name: "http-429", request: simulator.Status(429), state: report.Unreachable, reason: "Throttled", text: "429"},
		{name: "http-500", request: simulator.Status(500), state: report.Unreachable, reason: "ServerError", text: "500"},
		{name: "redirect", request: simulator.Redirect("https://" + elsewhere.Address), state: report.Unreachable, reason: "Redirected", text: "redirect"},
		{name: "garbage", request: simulator.Body("<html>" + testbed.Canary), state: report.Partial, reason: "Garbled", text: "not valid JSON"},
		{name: "empty-object", request: simulator.Body("{}"), state: report.Partial, reason: "Garbled", text: "expected kind"},
		{name: "endless-values", request: simulator.Endless(200, `{"items":[`, "{},"), state: report.Partial, reason: "TooLarge", text: "JSON values"},
		{name: "endless-error", request: simulator.Endless(503, "", "x"), state: report.Unreachable, reason: "ServerError", text: "503"},
	}
	for i := range tests {
		tests[i].cluster, tests[i].spoke = addCurrent(scene, tests[i].name)
	}
	scene.CatchUp()
	start := time.Now()
	for i := range tests {
		test := &tests[i]
		test.before, test.writes = test.spoke.Stats(), test.cluster.Writes()
		must(t, test.spoke.SetNetwork(test.network))
		if test.state == report.Unreachable {
			test.spoke.SetFault(simulator.All, test.request)
		} else {
			failRequiredFirst(test.spoke, test.request)
		}
	}
	for _, test := range tests {
		test.cluster.ExpectReport(test.state, test.reason, test.text)
	}
	time.Sleep(5 * time.Second) // For a few retries, none of which may write.
	scene.CatchUp()

	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			cluster, stats := test.cluster.In(t), test.spoke.Stats()
			cluster.ExpectExactly(facts(string(test.state)))
			if writes := cluster.Writes() - test.writes; writes != 1 {
				t.Errorf("%d writes, want 1", writes)
			}
			dials, reads := stats.Dials-test.before.Dials, stats.Requests[simulator.Nodes]-test.before.Requests[simulator.Nodes]
			if allowed := attemptsAllowed(start); dials > allowed || reads > allowed+openingRounds {
				t.Errorf("%d dials and %d reads of Nodes, want at most %d and %d", dials, reads, allowed, allowed+openingRounds)
			}
			if message := cluster.Report().Message; strings.Contains(message, "127.0.0.1") || strings.Contains(message, "failed at") {
				t.Errorf("the message quotes the spoke or an address: %s", message)
			}

			// A resync cuts the back-off short.
			must(t, test.spoke.Heal())
			must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(facts("current")))
			expectOpen(t, test.spoke, 1)
		})
	}
	if dials := elsewhere.Stats().Dials; dials != 0 {
		t.Errorf("a redirect was followed %d times", dials)
	}
}

func TestRefusedDialsBackOffAndRecoverUnaided(t *testing.T) {
	scene := newScene(t)
	agent := scene.Agent()
	cluster, spoke := addCurrent(scene, "c")
	since := cluster.Report().Since
	start := time.Now()
	must(t, spoke.SetNetwork(simulator.Refuse))
	if got := cluster.ExpectReport(report.Unreachable, "ConnectionRefused", ""); !got.Since.After(since) {
		t.Errorf("since is %s, as it was before the outage", got.Since)
	}

	// One outage that shows itself in two ways is still one write.
	cluster.ExpectQuiet(8*time.Second, func() { must(t, spoke.SetNetwork(simulator.Reset)) })
	if dials, allowed := int(scene.Metrics(agent)["spokewatch_dials_total"])-1, attemptsAllowed(start); dials > allowed {
		t.Errorf("%d dials, want at most %d", dials, allowed)
	}
	must(t, spoke.Heal())
	cluster.ExpectExactly(facts("current"))
}

func TestShortOutageWritesNothingUnlessAResyncAsks(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--unreachable-after=10m")
	cluster, spoke := addCurrent(scene, "c")
	cluster.ExpectQuiet(time.Second, func() {
		must(t, spoke.SetNetwork(simulator.Reset))
		time.Sleep(3 * time.Second)
		must(t, spoke.Heal())
		expectOpen(t, spoke, 1)
	})

	must(t, spoke.SetNetwork(simulator.Refuse))
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(facts("unreachable")))
}

func TestHalfOpenConnectionIsNoticed(t *testing.T) {
	wait.Slow(t, "waits for the probe to time out")
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c")
	spoke.FreezeConnections()
	spoke.Set(pinnedAndBlocked().Blocked("SeenAfterReconnecting", "text"))
	// The wait gives up after 60 s, and the refresh is four minutes away, so only a ping can pass this.
	cluster.Expect(labels{"upgrade-blocker": "SeenAfterReconnecting", "state": "current"})
	expectOpen(t, spoke, 1)
}

func TestRevokedCredentialsAreNoticedBehindOpenWatches(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--refresh-interval=2s")
	for reason, code := range map[string]int{"Unauthorized": 401, "Forbidden": 403} {
		cluster, spoke := addCurrent(scene, strings.ToLower(reason))
		spoke.SetFaultKeepingWatches(simulator.All, simulator.Status(code))
		cluster.ExpectReport(report.Unauthorized, reason, "")
		cluster.ExpectExactly(facts("unauthorized"))
	}
}
