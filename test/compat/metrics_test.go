package compat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	// Beside the product's own metrics, these are the libraries' that its alerts and dashboard use.
	promised  = regexp.MustCompile(`^(# TYPE )?(spokewatch_|leader_election_master_status|process_cpu_seconds_total|process_resident_memory_bytes)`)
	seriesEnd = regexp.MustCompile(`[{ ]`)
	// The values of these labels differ from one run to the next.
	runLabel    = regexp.MustCompile(`(cluster_namespace="|\{name=")[^"]*`)
	sampleValue = regexp.MustCompile(` [-+.e\d]+$`)
	labelPair   = regexp.MustCompile(`\w+="[^"]*"`)
)

// checkMetrics compares two pages of metrics. Each released metric must have kept its type, and each
// released series its labels and their values. A series may have gained labels.
func checkMetrics(released, current string) error {
	if !strings.Contains(released, "\nspokewatch_") {
		return errors.New("the release shows none of its own metrics")
	}
	var errs []error
	currentLines := strings.Split(current, "\n")
	for line := range strings.SplitSeq(released, "\n") {
		if promised.MatchString(line) && !slices.ContainsFunc(currentLines, func(candidate string) bool { return standsFor(candidate, line) }) {
			errs = append(errs, fmt.Errorf("nothing stands for the release's %s", line))
		}
	}
	return errors.Join(errs...)
}

func standsFor(candidate, released string) bool {
	if strings.HasPrefix(released, "#") {
		return candidate == released
	}
	if seriesEnd.Split(candidate, 2)[0] != seriesEnd.Split(released, 2)[0] {
		return false
	}
	labels := labelPair.FindAllString(candidate, -1)
	return !slices.ContainsFunc(labelPair.FindAllString(released, -1), func(label string) bool {
		// An empty value in the release stands for any.
		start := label
		if strings.HasSuffix(label, `=""`) {
			start = strings.TrimSuffix(label, `"`)
		}
		return !slices.ContainsFunc(labels, func(have string) bool { return strings.HasPrefix(have, start) })
	})
}

// expectMetrics holds a server to a file of types and series.
func expectMetrics(t *testing.T, name, address string) {
	t.Helper()
	if *recording != "" {
		var lines []string
		for line := range strings.SplitSeq(scrape(t, address), "\n") {
			if promised.MatchString(line) && !strings.Contains(line, "_bucket{") {
				lines = append(lines, sampleValue.ReplaceAllString(runLabel.ReplaceAllString(line, "$1"), ""))
			}
		}
		writeGolden(t, name, strings.Join(lines, "\n"))
	}
	released := strings.Join(golden(t, name), "\n")
	wait.Eventually(t, func() error { return checkMetrics(released, scrape(t, address)) })
}

func scrape(t *testing.T, address string) (page string) {
	t.Helper()
	wait.Eventually(t, func() (err error) {
		page, err = testbed.Fetch("http://" + address + "/metrics")
		return err
	})
	return page
}

func TestEveryReleasedMetricOfTheHubIsThere(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	// The metrics by blocker and by cluster have series only for a cluster that is there.
	down := scene.Add("down", scene.Simulate(fixture.ThreeZone().ZoneDown(fixture.ZoneC)).Kubeconfig())
	cluster := scene.Add("c", scene.Simulate(fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "text")).Kubeconfig())
	agent := scene.Agent("--metrics-per-cluster", "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace)
	cluster.Expect(testbed.Labels{"state": "current"})
	down.Expect(testbed.Labels{"state": "current"})
	scene.AwaitIdle()
	expectMetrics(t, "metrics-hub.txt", agent.MetricsAddress)
}

func TestEveryReleasedMetricOfTheWatchdogIsThere(t *testing.T) {
	t.Parallel()
	// It has no time to mark the clusters of other tests.
	watchdog, err := hub.StartWatchdog(t.Context(), "--stale-after=24h")
	must(t, err)
	t.Cleanup(watchdog.Kill)
	wait.Eventually(t, func() error { return checkMetrics("\nspokewatch_watchdog_stale", scrape(t, watchdog.MetricsAddress)) })
	expectMetrics(t, "metrics-watchdog.txt", watchdog.MetricsAddress)
}

func TestEveryReleasedMetricOfTheWebhookIsThere(t *testing.T) {
	t.Parallel()
	certificates := t.TempDir()
	_, err := scheduling.WriteCertificate(certificates)
	must(t, err)
	metricsAddress, metricsErr := program.FreeAddress()
	address, addressErr := program.FreeAddress()
	must(t, errors.Join(metricsErr, addressErr))
	process, err := program.Start(binary(t), []string{
		"spoke", "--kubeconfig", hub.Kubeconfig, "--cert-dir", certificates,
		"--webhook-bind-address", address, "--metrics-bind-address", metricsAddress, "--health-probe-bind-address=0",
	})
	must(t, err)
	t.Cleanup(process.Kill)
	expectMetrics(t, "metrics-webhook.txt", metricsAddress)
}

func TestTheMetricsCheckTellsABreakFromAnAddition(t *testing.T) {
	const released = "# TYPE spokewatch_a gauge\nspokewatch_a{state=\"on\"} 1\n"
	for name, test := range map[string]struct {
		old, changed string
		breaks       bool
	}{
		"another value":     {" 1", " 2", false},
		"a new label":       {"{", `{kind="x",`, false},
		"a new metric":      {"# TYPE", "spokewatch_b 1\n# TYPE", false},
		"a longer name":     {"_a{", "_a_total{", true},
		"another type":      {"gauge", "counter", true},
		"a renamed label":   {"state", "old_state", true},
		"a lost label text": {`"on"`, `"up"`, true},
	} {
		if err := checkMetrics(released, strings.Replace(released, test.old, test.changed, 1)); (err != nil) != test.breaks {
			t.Errorf("%s: got %v, want a break: %t", name, err, test.breaks)
		}
	}
}
