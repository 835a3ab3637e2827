package source

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

func TestWhichAlertsCount(t *testing.T) {
	for _, test := range []struct {
		alert alertLabels
		want  bool
	}{
		{alertLabels{Name: "etcdNoLeader", Severity: "critical", Namespace: "openshift-etcd"}, true},
		{alertLabels{Name: "A", Severity: "critical"}, true},
		{alertLabels{Name: "A", Severity: " Critical", Namespace: "default"}, true},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "openshift"}, true},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "kube-system"}, true},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "kubeflow"}, false},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "my-openshift"}, false},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "defaults"}, false},
		{alertLabels{Name: "A", Severity: "noncritical"}, false},
		{alertLabels{Name: "A", Severity: "warning", Namespace: "openshift-etcd"}, false},
		{alertLabels{Name: "VMCannotBeEvicted", Severity: "warning", Namespace: "vms"}, true},
		{alertLabels{Name: "KubeNodeReadinessFlapping", Severity: "warning"}, true},
		{alertLabels{Name: "A", Severity: "info", Namespace: "shop", Precheck: "true"}, true},
		{alertLabels{Name: "A", Namespace: "shop", Precheck: "True"}, true},
		{alertLabels{Name: "A", Severity: "critical", Namespace: "shop", Precheck: "false"}, false},
		{alertLabels{Name: "PodDisruptionBudgetLimit", Severity: "critical", Namespace: "openshift-dns"}, false},
		{alertLabels{Name: "ClusterOperatorDown", Severity: "critical", Precheck: "true"}, false},
		{alertLabels{Name: "KubeNodeNotReady", Severity: "warning"}, false},
		{alertLabels{Name: watchdog, Severity: "none"}, false},
	} {
		if test.alert.State = "firing"; test.alert.counts() != test.want {
			t.Errorf("%+v should count: %t", test.alert, test.want)
		}
		if test.alert.State = "pending"; test.alert.counts() {
			t.Errorf("%+v counts", test.alert)
		}
	}
}

// querierWire answers a query with its rows, and anything else with 404.
type querierWire struct {
	rows     []string
	requests int
}

func (w *querierWire) Close() error   { return nil }
func (w *querierWire) Available() int { return 1 }

func (w *querierWire) RoundTrip(request *http.Request) (*http.Response, error) {
	if w.requests++; request.URL.Path != queryPath {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	}
	body := `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(w.rows, ",") + `]}}`
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func alertRow(name, namespace, severity string) string {
	return fmt.Sprintf(`{"metric":{"alertname":%q,"alertstate":"firing","namespace":%q,"severity":%q},"value":[1,"1"]}`, name, namespace, severity)
}

func TestTenThousandNamesAreAllKept(t *testing.T) {
	wire := &querierWire{rows: []string{alertRow(watchdog, "openshift-monitoring", "none")}}
	for i := range 10_000 {
		wire.rows = append(wire.rows, alertRow(fmt.Sprint("Alert", i), "openshift-dns", critical))
	}
	if facts, failure := queryAlerts(t.Context(), remote.Over(wire, "spoke"), queryPath); failure != nil || len(facts.Firing) != 10_000 || facts.Doubt != "" {
		t.Errorf("got %d alerts, %q and %v", len(facts.Firing), facts.Doubt, failure)
	}
}

func TestAUsersWatchdogProvesNothing(t *testing.T) {
	wire := &querierWire{rows: []string{alertRow(watchdog, "shop", "none")}}
	if facts, failure := queryAlerts(t.Context(), remote.Over(wire, "spoke"), queryPath); failure != nil || facts.Doubt == "" {
		t.Errorf("got %+v and %v", facts, failure)
	}
}

func TestWithNoRouteARefreshIsOneRequest(t *testing.T) {
	wire := &querierWire{}
	conn := remote.Over(wire, "spoke")
	reading := Alerts.Reread(t.Context(), conn)
	for _, want := range []int{2, 3, 4} {
		if reading.Failure != nil || reading.Apply == nil || wire.requests != want {
			t.Fatalf("got %v after %d requests, want a reading after %d", reading.Failure, wire.requests, want)
		}
		reading = reading.Next(t.Context(), conn)
	}
}
