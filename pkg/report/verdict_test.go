package report_test

import (
	"testing"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestOnlyACurrentReportGivesAVerdict(t *testing.T) {
	ready := &readiness.Status{Upgrade: readiness.Answer{Ready: readiness.Ready}, Patch: readiness.Answer{Ready: readiness.Ready}, Channel: "stable-4.19"}
	expect := func(name string, r report.Report, want string) {
		t.Helper()
		for _, key := range []string{wellknown.LabelUpgradeReady, wellknown.LabelPatchReady} {
			if got := r.Labels()[key]; got != want || !report.IsVerdict(key) || report.FamilyOf(key) != "" {
				t.Errorf("%s: %s is %q, want %q, and it must be a verdict of no family", name, key, got, want)
			}
		}
	}
	for _, state := range report.States() {
		r, want := report.Report{State: state, Readiness: ready}, "unknown"
		if state == report.Current {
			want = "true"
		}
		expect(string(state), r, want)
		expect(string(state)+", without verdicts", r.WithoutVerdicts(), "unknown")
		if got := r.WithoutVerdicts().Labels()[wellknown.LabelChannel]; got != "stable-4.19" {
			t.Errorf("%s: the channel is %q", state, got)
		}
	}
	expect("no state", report.Report{Readiness: ready}, "")
	expect("unread", report.Report{State: report.Current}, "unknown")
	expect("edited", report.Report{State: report.Current, Readiness: &readiness.Status{Upgrade: readiness.Answer{Ready: "yes"}}}, "unknown")
}
