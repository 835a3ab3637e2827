package clusterversion_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestWhichRisksApply(t *testing.T) {
	const a, b = "Disks fail. https://example.com/a", "Routes fail. https://example.com/b"
	const unevaluated = "Could not evaluate exposure to update risk C (timeout)\n  C description: Nodes fail.\n  C URL: https://example.com/c"
	for _, c := range []struct{ reason, message, want string }{
		{"A", a, "A"},
		{"MultipleReasons", a + "\n\n" + b, "A B"},
		{"MultipleReasons", a + "\n\n" + unevaluated, "A C"},
		{"EvaluationFailed", unevaluated, "C"},
		// What cannot be told apart counts.
		{"MultipleReasons", a, "A B C"},
		{"B", a, "A B C"},
		{"A", "Other words.", "A B C"},
	} {
		offer := clusterversion.Read(&configv1.ClusterVersion{Status: configv1.ClusterVersionStatus{
			Desired: configv1.Release{Version: "4.18.9"},
			ConditionalUpdates: []configv1.ConditionalUpdate{{
				Release:    configv1.Release{Version: "4.18.12"},
				Conditions: []metav1.Condition{{Type: "Recommended", Status: "False", Reason: c.reason, Message: c.message}},
				Risks: []configv1.ConditionalUpdateRisk{
					{Name: "A", Message: "Disks fail.", URL: "https://example.com/a"},
					{Name: "B", Message: "Routes fail.", URL: "https://example.com/b"},
					{Name: "C", Message: "Nodes fail.", URL: "https://example.com/c"},
				},
			}},
		}}).Patch
		if got := strings.Join(offer.RisksOf("4.18.12").Risks, " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestTheLastThreeCompletedUpdates(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	entry := func(version string, state configv1.UpdateState, started int) configv1.UpdateHistory {
		return configv1.UpdateHistory{Version: version, State: state, StartedTime: metav1.NewTime(day(started)), CompletionTime: new(metav1.NewTime(day(started + 1)))}
	}
	got := clusterversion.Read(&configv1.ClusterVersion{Status: configv1.ClusterVersionStatus{History: []configv1.UpdateHistory{
		entry("4.18.6", "Completed", 25), entry("4.18.5", "Partial", 20), entry("4.18.4", "Completed", 15), entry("4.18.3", "Completed", 10), entry("4.18.2", "Completed", 5),
	}}}).Past
	want := []readiness.CompletedUpdate{
		{From: "4.18.4", To: "4.18.6", Started: day(25), Ended: day(26)},
		{From: "4.18.3", To: "4.18.4", Started: day(15), Ended: day(16), Left: day(20)},
		{From: "4.18.2", To: "4.18.3", Started: day(10), Ended: day(11), Left: day(15)},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
