//go:build monitoring

package monitoring_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func onPath(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; install Prometheus, or run .ci/run, which fetches it", err)
	}
	return path
}

type alert struct{ Alert, Expr string }

func alertsOf(t *testing.T, rules prometheusRule) []alert {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alert } }
	must(t, json.Unmarshal(rules.Spec, &file))
	var alerts []alert
	for _, group := range file.Groups {
		alerts = append(alerts, group.Rules...)
	}
	return alerts
}

func TestAlerts(t *testing.T) {
	promtool, dir := onPath(t, "promtool"), t.TempDir()
	cases, err := os.ReadFile("testdata/alerts.yaml")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "cases.yaml"), cases, 0o600))
	manual, err := os.ReadFile(program.InRepo("docs", "monitoring.md"))
	must(t, err)
	for file, folder := range map[string]string{"hub.yaml": "monitoring", "spoke.yaml": "monitoring/spoke"} {
		rules := render[prometheusRule](t, folder, "PrometheusRule")
		must(t, os.WriteFile(filepath.Join(dir, file), rules.Spec, 0o600))
		for _, rule := range alertsOf(t, rules) {
			if !strings.Contains(string(cases), rule.Alert) || !strings.Contains(string(manual), "`"+rule.Alert+"`") {
				t.Errorf("%s needs a case in testdata/alerts.yaml and a row in docs/monitoring.md", rule.Alert)
			}
		}
	}
	for _, args := range [][]string{{"check", "rules", "hub.yaml", "spoke.yaml"}, {"test", "rules", "cases.yaml"}} {
		cmd := exec.CommandContext(wait.Context(t), promtool, args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
		}
	}
}
