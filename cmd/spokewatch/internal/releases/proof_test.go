package releases

import (
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

func TestWhatProvesARelease(t *testing.T) {
	now := time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)
	ago := func(hours time.Duration) time.Time { return now.Add(-hours * time.Hour) }
	type change = func(*report.Report)
	trouble := func(handling readiness.Handling, since time.Time, kinds ...readiness.Kind) change {
		return func(r *report.Report) {
			r.Readiness.Causes = []readiness.Cause{{Name: "Trouble", Handling: handling, HoldsBack: kinds, Since: since}}
		}
	}
	both := func(since time.Time) change { return trouble(readiness.Act, since, readiness.Minor, readiness.Patch) }
	movedOn := func(left time.Time) change {
		return func(r *report.Report) {
			r.Upgrade.Version, r.Readiness.Completed[0].Left = "4.19.6", left
			r.Readiness.Completed = []readiness.CompletedUpdate{{From: "4.19.5", To: "4.19.6", Started: left, Ended: now}, r.Readiness.Completed[0]}
		}
	}
	updating := func(state readiness.UpdateState, to string) change {
		return func(r *report.Report) {
			r.Readiness.UpdateState, r.Readiness.Update = state, &readiness.Update{To: to, Since: ago(1)}
		}
	}
	behind := func(paused ...string) change {
		return func(r *report.Report) { r.Readiness.NodesBehind, r.Readiness.PausedPools = true, paused }
	}
	for name, c := range map[string]struct {
		changes []change
		whyNot  string
	}{
		"a long run":                    {},
		"a run that ended":              {[]change{movedOn(ago(52))}, ""},
		"a short run that ended":        {[]change{movedOn(ago(53))}, "for 47h of 2d"},
		"old trouble":                   {[]change{both(ago(102))}, ""},
		"trouble from the update":       {[]change{both(ago(101))}, "has had Trouble"},
		"trouble with no date":          {[]change{both(time.Time{})}, "has had Trouble"},
		"trouble with the next release": {[]change{movedOn(ago(10)), both(ago(9))}, ""},
		"trouble that it took along":    {[]change{movedOn(ago(10)), both(ago(11))}, "has had Trouble"},
		"trouble before a request":      {[]change{updating(readiness.ControlPlane, "4.19.6"), both(ago(11))}, "has had Trouble"},
		"a new subject of old trouble": {[]change{both(ago(200)), func(r *report.Report) {
			r.Readiness.Causes[0].Subjects = []readiness.Subject{{Since: ago(200)}, {Since: ago(1)}}
		}}, "has had Trouble"},
		"accepted trouble":         {[]change{trouble(readiness.Accepted, ago(1))}, ""},
		"a gate on the next minor": {[]change{trouble(readiness.Act, ago(1), readiness.Minor)}, ""},
		"stalled on the next":      {[]change{updating(readiness.Stalled, "4.19.6"), behind()}, ""},
		"workers that are stalled": {[]change{updating(readiness.Stalled, "4.19.5")}, "is stalled on it"},
		"workers that still roll":  {[]change{updating(readiness.NodesRolling, "4.19.5")}, "still on its way"},
		"workers that skipped it":  {[]change{movedOn(ago(10)), behind("worker")}, "nodes that are behind"},
		"not current":              {[]change{func(r *report.Report) { r.State = report.Hibernating }}, "is hibernating"},
		"an older agent":           {[]change{func(r *report.Report) { r.Readiness.Completed = nil }}, "does not say since when"},
		"a blind spot": {[]change{func(r *report.Report) {
			r.Readiness.Unchecked = []readiness.Unchecked{{Source: "ClusterOperators"}}
		}}, "ClusterOperators unchecked"},
		"too long ago": {[]change{movedOn(ago(10)), func(r *report.Report) { r.Readiness.Completed = r.Readiness.Completed[:1] }}, "keeps only the last 3"},
	} {
		r := report.Report{State: report.Current, Upgrade: &upgrade.Status{Version: "4.19.5"}, Readiness: &readiness.Status{
			UpdateState: readiness.Idle, Completed: []readiness.CompletedUpdate{{From: "4.19.1", To: "4.19.5", Started: ago(101), Ended: ago(100)}},
		}}
		for _, change := range c.changes {
			change(&r)
		}
		proof := Prove("env=staging", []inventory.Cluster{{Ref: inventory.Ref{Name: "witness"}, State: r.State, Labels: r.Labels(), Report: &r}}, 48*time.Hour, now)
		if proven := proof.Proves("4.19.5"); proven != (c.whyNot == "") {
			t.Errorf("%s: proven is %t", name, proven)
		} else if why := proof.WhyNot([]string{"4.19.5"}); !strings.Contains(why, c.whyNot) {
			t.Errorf("%s: %s", name, why)
		}
	}
}
