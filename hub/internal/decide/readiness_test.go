package decide

import (
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// withBudgets is a reading of a cluster that is ready to update in all but these.
func withBudgets(budgets readiness.Source[readiness.Budgets]) Observation {
	version := &configv1.ClusterVersion{}
	version.Status.Desired.Version, version.Status.AvailableUpdates = "4.18.9", []configv1.Release{{Version: "4.19.3"}}
	facts := &readiness.Facts{
		Version: new(readiness.VersionOf(version)), Topology: new(configv1.HighlyAvailableTopologyMode),
		Nodes: &readiness.Nodes{}, Etcd: &etcd.Operator{Members: 3, Healthy: 3}, Budgets: budgets,
	}
	facts.Operators.Facts, facts.Pools.Facts, facts.Gates.Facts, facts.APIs.Facts = &readiness.Operators{}, &readiness.Pools{}, &readiness.Gates{}, &readiness.APIs{}
	return reading(func(seen *Observation) { seen.Readiness = facts })
}

var (
	noBudgetBlocks   = withBudgets(readiness.Source[readiness.Budgets]{Facts: &readiness.Budgets{}})
	aBudgetBlocks    = withBudgets(readiness.Source[readiness.Budgets]{Facts: &readiness.Budgets{Blocking: []readiness.Subject{{Name: "shop/db"}}}})
	budgetsPending   = withBudgets(readiness.Source[readiness.Budgets]{})
	budgetsForbidden = withBudgets(readiness.Source[readiness.Budgets]{Problem: "Access is forbidden."})
)

func TestAVerdictStandsOverARestartOnlyIfItsLabelBearsItOut(t *testing.T) {
	ready := newScene(t).see(noBudgetBlocks).expect("upgrade-ready=true")
	if ready.restart(); ready.see(budgetsPending).wrote {
		t.Errorf("a restart wrote %v", ready.decision.Change)
	}
	blocked := newScene(t).see(aBudgetBlocks).expect("upgrade-ready=false")
	blocked.annotations[wellknown.AnnotationReport] = ready.annotations[wellknown.AnnotationReport]
	blocked.restart()
	blocked.see(budgetsPending).expect("upgrade-ready=unknown")
}

func TestACauseOutlivesItsReportUntilItsSourceIsRead(t *testing.T) {
	const kept = "cause.spokewatch.io/DrainBlocked=act upgrade-target=4.19.3"
	s := newScene(t).see(aBudgetBlocks)
	delete(s.annotations, wellknown.AnnotationReport)
	s.restart()
	s.see(trouble(report.Hibernating, "Hibernating")).expect(kept + " upgrade-ready=unknown")
	s.see(budgetsPending).expect(kept + " upgrade-ready=false")
	s.see(budgetsForbidden).expect(kept + " upgrade-ready=false")
	s.see(noBudgetBlocks).expect("cause.spokewatch.io/DrainBlocked= upgrade-ready=true")
}

func TestWhichEventsAnUpdateMakes(t *testing.T) {
	in := func(state readiness.UpdateState, to string) *readiness.Status {
		return &readiness.Status{UpdateState: state, Update: &readiness.Update{To: to}}
	}
	idle := &readiness.Status{UpdateState: readiness.Idle}
	for name, test := range map[string]struct {
		before, after *readiness.Status
		want          string
	}{
		"found under way":     {nil, in(readiness.ControlPlane, "a"), ""},
		"found stalled":       {nil, in(readiness.Stalled, "a"), "UpdateStalled"},
		"stalled from start":  {idle, in(readiness.Stalled, "a"), "UpdateStarted UpdateStalled"},
		"on to the workers":   {in(readiness.ControlPlane, "a"), in(readiness.NodesRolling, "a"), ""},
		"on to a new release": {in(readiness.NodesRolling, "a"), in(readiness.ControlPlane, "b"), "UpdateStarted"},
		"ended from a stall":  {in(readiness.Stalled, "a"), idle, "UpdateEnded"},
		"rejected":            {idle, in(readiness.Rejected, "a"), "UpdateRejected"},
		"withdrawn":           {in(readiness.Rejected, "a"), idle, ""},
	} {
		var reasons []string
		for _, notice := range readinessNotices(test.before, test.after) {
			reasons = append(reasons, notice.Reason)
		}
		if got := strings.Join(reasons, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
