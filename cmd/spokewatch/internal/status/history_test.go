package status

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestTheHistoryHasTheNewestChangeFirst(t *testing.T) {
	night := time.Date(2025, 1, 31, 2, 0, 0, 0, time.UTC)
	var out strings.Builder
	Describe(terminal.NewPrinter(&out), inventory.Cluster{State: report.Current, Report: &report.Report{History: []report.Change{
		{At: night, To: map[string]string{"upgrade-ready": "false", "OperatorUnhealthy": "act"}, About: "dns\x1b[2J"},
		{At: night.Add(time.Hour), To: map[string]string{"upgrade-ready": "true", "OperatorUnhealthy": report.Gone}},
	}}})
	want := regexp.MustCompile(`History:?
\s+2025-01-31T03:00:00Z \(\w+ ago\): OperatorUnhealthy=gone, upgrade-ready=true
\s+2025-01-31T02:00:00Z \(\w+ ago\): OperatorUnhealthy=act, upgrade-ready=false \(dns[^\x1b]+\)
`)
	if !want.MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}
