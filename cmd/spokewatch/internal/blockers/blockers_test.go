package blockers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

func TestGrouping(t *testing.T) {
	cluster := func(name string, state report.State, verdict upgrade.Verdict, reason string, operators ...string) inventory.Cluster {
		r := report.Report{State: state, Upgrade: &upgrade.Status{Upgradeable: verdict, Reason: reason, BlockingOperators: operators}}
		return inventory.Cluster{Ref: inventory.Ref{Namespace: "ns", Name: name}, State: state, Labels: r.Labels(), Report: &r}
	}
	var out strings.Builder
	Summarize(Classify([]inventory.Cluster{
		cluster("a", report.Current, upgrade.Blocked, "Degraded", "dns"),
		cluster("b", report.Current, upgrade.Blocked, "Degraded", "dns", "storage"),
		cluster("c", report.Current, upgrade.Blocked, "Degraded", "dns", "storage"),
		cluster("d", report.Current, upgrade.Unknown, "NoData"),
		cluster("e", report.Partial, upgrade.Allowed, ""),
		cluster("f", report.Paused, upgrade.Blocked, "UpdateInProgress"),
	})).Print(terminal.NewPrinter(&out), true, false)
	const want = `Blocked:
REASON     OPERATORS     COUNT   CLUSTERS
Degraded   dns,storage   2       ns/b, ns/c
Degraded   dns           1       ns/a
NoData     <none>        1       ns/d

No fresh data:
STATE     COUNT   CLUSTERS
partial   1       ns/e
paused    1       ns/f (was UpdateInProgress)

6 clusters: 0 upgradeable, 4 blocked, 0 only mid-update, 2 with no fresh data.
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
