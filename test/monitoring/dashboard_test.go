//go:build monitoring

package monitoring_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// prometheus is the address of a running server.
type prometheus string

// startPrometheus scrapes as the ServiceMonitor says to: over verified TLS, with the shipped account's token.
func startPrometheus(t *testing.T, hub monitoredHub, agents ...*testbed.Agent) prometheus {
	t.Helper()
	var targets []string
	for _, agent := range agents {
		targets = append(targets, strconv.Quote(agent.MetricsAddress))
	}
	watchdog, err := hub.StartWatchdog(t.Context(), "--metrics-secure", "--metrics-cert-dir", hub.certDir)
	must(t, err)
	t.Cleanup(watchdog.Kill)
	services := renderAll[corev1.Service](t, "hub", "Service")
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `
scrape_configs:
  - job_name: %s
    scrape_interval: 2s
    scheme: https
    authorization: {credentials: %q}
    tls_config: {server_name: %q, ca_file: %q}
    static_configs: [{targets: [%s]}, {targets: [%q], labels: {job: %s}}]
`, services[0].Name, hub.token, hub.serverName, hub.caFile(), strings.Join(targets, ", "), watchdog.MetricsAddress, services[1].Name), 0o600))
	address, err := program.FreeAddress()
	must(t, err)
	process, err := program.Start(onPath(t, "prometheus"), []string{"--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address})
	must(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Log(process.Output())
		}
	})
	return prometheus(address)
}

var legendLabel = regexp.MustCompile(`{{\w+}}`)

// query returns each value that is not zero under its legend. A panel with no data is an error.
func (p prometheus) query(expr, legend string) (map[string]float64, error) {
	body, err := testbed.Fetch("http://" + string(p) + "/api/v1/query?query=" + url.QueryEscape(strings.ReplaceAll(expr, "$__rate_interval", "5m")))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		return nil, err
	}
	if len(answer.Data.Result) == 0 {
		return nil, fmt.Errorf("%s: no data", expr)
	}
	values := map[string]float64{}
	for _, sample := range answer.Data.Result {
		value, err := strconv.ParseFloat(strings.Trim(string(sample.Value[1]), `"`), 64)
		name := legendLabel.ReplaceAllStringFunc(legend, func(label string) string {
			text, found := sample.Metric[strings.Trim(label, "{}")]
			if !found {
				err = fmt.Errorf("the legend's %s is no label", label)
			}
			return text
		})
		if err != nil || math.IsNaN(value) {
			return nil, errors.Join(fmt.Errorf("%s gives %v", expr, value), err)
		}
		if value != 0 {
			values[name] = value
		}
	}
	return values, nil
}

func addSpoke(hub monitoredHub, name string, objects *fixture.Spoke) *simulator.Spoke {
	spoke := hub.Simulate(objects)
	hub.Add(name, spoke.Kubeconfig()).Expect(testbed.Labels{"state": "current"})
	return spoke
}

// Two shards and a standby show whether a query counts each cluster once.
func TestQueriesAgainstTheRealAgent(t *testing.T) {
	onPath(t, "prometheus")
	hub := startMonitoredHub(t)
	shard := func(which string) *testbed.Agent {
		return hub.secureAgent("--shard", which, "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace)
	}
	server := startPrometheus(t, hub, shard("0/2"), shard("0/2"), shard("1/2"))
	addSpoke(hub, "blocked", fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "Acknowledge."))
	addSpoke(hub, "edge", fixture.SingleNode(fixture.ZoneB).WithWorkers(fixture.ZoneC).WithZoneID("use1-az3", "worker-1").ZoneDown(fixture.ZoneC))
	addSpoke(hub, "degraded", fixture.TwoNode().WithMembers("1 of 2 members are available, master-1 is unhealthy"))
	changing := addSpoke(hub, "changing", fixture.ThreeZone())
	hub.Add("no-secret", nil).Expect(testbed.Labels{"state": "misconfigured"})

	// A rate needs a change between two scrapes.
	patch := 0
	wait.Eventually(t, func() error {
		patch++
		changing.Set(fixture.ThreeZone().Running(fmt.Sprint("4.18.", patch/40)))
		_, err := server.query("sum(rate(spokewatch_propagation_seconds_count[5m])) > 0", "")
		return err
	})

	exact := map[string]map[string]float64{
		"Clusters":                         {"Clusters": 5},
		"Current":                          {"Current": 4},
		"In trouble":                       {"In trouble": 1},
		"Upgrade blocked":                  {"Upgrade blocked": 1},
		"Writes failing":                   {},
		"Agents up":                        {"Agents up": 3},
		"Clusters by state":                {"current": 4, "misconfigured": 1},
		"Upgrade blockers":                 {"AdminAckRequired": 1},
		"Zones seen down":                  {"use1-az3": 1},
		"Ready for the next minor version": {"true": 1, "false": 3, "unknown": 1},
		"Ready for a patch update":         {"no-target": 2, "false": 2, "unknown": 1},
		"What holds updates back":          {"NotUpgradeable": 1, "NodeNotReady": 1, "EtcdUnhealthy": 1},
		"Updates":                          {},
		"Minor versions":                   {"4.18": 4},
		"Zone states":                      {"pinned": 2, "multi-zone": 1, "unzoned": 1},
		"etcd strategies":                  {"HAScalingStrategy": 2, "TwoNodeScalingStrategy": 1, "UnsafeScalingStrategy": 1},
		"etcd safe to scale (last known)":  {"true": 3, "false": 1},
	}
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	must(t, json.Unmarshal([]byte(render[corev1.ConfigMap](t, "monitoring", "ConfigMap").Data["spokewatch.json"]), &dashboard))
	for _, panel := range dashboard.Panels {
		want, isExact := exact[panel.Title]
		delete(exact, panel.Title)
		for _, target := range panel.Targets {
			wait.Eventually(t, func() error {
				got, err := server.query(target.Expr, target.LegendFormat)
				if diff := cmp.Diff(want, got); err == nil && isExact && diff != "" {
					return fmt.Errorf("panel %q (-want +got):\n%s", panel.Title, diff)
				}
				return err
			})
		}
	}
	if len(exact) > 0 {
		t.Errorf("the dashboard lacks these panels: %v", exact)
	}

	// promtool is given made-up series. This shows that the ones that the alerts name are real.
	selector := regexp.MustCompile(`\b(up|leader_election_\w+|spokewatch_\w+)({[^}]*})?`)
	for _, rule := range alertsOf(t, render[prometheusRule](t, "monitoring", "PrometheusRule")) {
		for _, series := range selector.FindAllString(rule.Expr, -1) {
			wait.Eventually(t, func() error {
				_, err := server.query(series, "")
				return err
			})
		}
	}
	// SpokewatchNoLeader relies on each shard having a name of its own, and on a standby reporting 0.
	for expr, want := range map[string]float64{
		"count(max by (name) (leader_election_master_status) == 1)": 2,
		"count(leader_election_master_status == 0)":                 1,
	} {
		wait.Eventually(t, func() error {
			got, err := server.query(expr, "")
			if err == nil && got[""] != want {
				return fmt.Errorf("%s gives %v, want %v", expr, got, want)
			}
			return err
		})
	}
}
