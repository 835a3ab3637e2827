package clusterversion_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestMain(m *testing.M) { seeded.Main(m) }

type condition = configv1.ClusterOperatorStatusCondition

func decide(conditions ...condition) upgrade.Status {
	return upgradeOf(&configv1.ClusterVersion{Status: configv1.ClusterVersionStatus{Conditions: conditions}})
}

func blockedWith(message string) upgrade.Status {
	return decide(condition{Type: "Upgradeable", Status: "False", Message: message})
}

func TestUpgradeableCondition(t *testing.T) {
	type outcome struct{ Hive, Message, Upgradeable, Blocker string }
	allowed := outcome{Upgradeable: "true"}
	for _, test := range []struct {
		condition condition
		want      outcome
	}{
		{condition{}, allowed},
		{condition{Type: "Upgradeable", Status: "True", Reason: "Fine", Message: "fine"}, allowed},
		{condition{Type: "UpgradeableClusterOperators", Status: "False"}, allowed},
		{condition{Type: "upgradeable", Status: "False"}, allowed},
		{condition{Type: "Upgradeable", Status: "False", Reason: "R", Message: "m"}, outcome{"true", "m", "false", "R"}},
		{condition{Type: "Upgradeable", Status: "False"}, outcome{"true", "Upgradeable: False", "false", "Unspecified"}},
		{condition{Type: "Upgradeable", Status: "False", Reason: "?!"}, outcome{"true", "Upgradeable: False", "false", "Unspecified"}},
		{condition{Type: "Upgradeable", Status: "Unknown", Reason: "R", Message: "m"}, outcome{"true", "m", "unknown", "R"}},
		{condition{Type: "Upgradeable", Status: "Unknown"}, outcome{"true", "Upgradeable: Unknown", "unknown", "Unspecified"}},
		{condition{Type: "Upgradeable", Status: "Perhaps"}, outcome{"true", "Upgradeable: Unknown", "unknown", "Unspecified"}},
	} {
		status := decide(test.condition)
		labels := status.Labels()
		got := outcome{labels[wellknown.HiveMinorUpgradeUnavailable], status.Message, labels[wellknown.LabelUpgradeable], labels[wellknown.LabelUpgradeBlocker]}
		if got != test.want {
			t.Errorf("%+v: got %+v, want %+v", test.condition, got, test.want)
		}
	}
}

func TestVersion(t *testing.T) {
	// History is newest first; a leading ~ marks a Partial entry.
	for _, test := range []struct{ history, desired, want string }{
		{"4.18.9 4.17.1", "4.18.9", "4.18.9 4.18 false"},
		{"~4.19.0 ~4.18.9 4.18.1 4.17.1", "4.19.0", "4.18.1 4.18 true"},
		{"4.19.1 ~4.19.0", "4.19.1", "4.19.1 4.19 false"},
		{"~4.19.0 ~4.18.9", "4.19.0", "4.18.9 4.18 true"},
		{"", "5.0.0-ec.2", "5.0.0-ec.2 5.0 false"},
		{"4.20.0-0.nightly-2025-08-12-153542", "", "4.20.0-0.nightly-2025-08-12-153542 4.20 false"},
		{"4.19.0-okd-scos.16", "", "4.19.0-okd-scos.16 4.19 false"},
		{"4.18.0+build.7", "", "4.18.0-build.7 4.18 false"},
		{"latest", "", "latest  false"},
		{"", "", "  false"},
	} {
		version := &configv1.ClusterVersion{}
		version.Status.Desired.Version = test.desired
		for entry := range strings.FieldsSeq(test.history) {
			name, partial := strings.CutPrefix(entry, "~")
			state := map[bool]configv1.UpdateState{true: configv1.PartialUpdate, false: configv1.CompletedUpdate}[partial]
			version.Status.History = append(version.Status.History, configv1.UpdateHistory{Version: name, State: state})
		}
		labels := upgradeOf(version).Labels()
		if got := labels[wellknown.LabelVersion] + " " + labels[wellknown.LabelMinorVersion] + " " + labels[wellknown.LabelUpdating]; got != test.want {
			t.Errorf("history %q: got %q, want %q", test.history, got, test.want)
		}
	}
}

func TestNextMinorTargets(t *testing.T) {
	is := func(name string, status metav1.ConditionStatus) []metav1.Condition {
		return []metav1.Condition{{Type: name, Status: status}}
	}
	version := &configv1.ClusterVersion{Status: configv1.ClusterVersionStatus{
		Desired:          configv1.Release{Version: "4.22.1"},
		AvailableUpdates: []configv1.Release{{Version: "4.22.9"}, {Version: "4.23.2"}, {Version: "5.0.1"}, {Version: "junk"}},
		ConditionalUpdates: []configv1.ConditionalUpdate{
			{Release: configv1.Release{Version: "4.23.10"}, Conditions: is("Recommended", "True")},
			{Release: configv1.Release{Version: "4.23.2"}, Conditions: is("Recommended", "True")},
			{Release: configv1.Release{Version: "4.22.3"}, RiskNames: []string{"SameMinor"}},
			{Release: configv1.Release{Version: "4.23.1"}, Conditions: is("Recommended", "False"), RiskNames: []string{"Named"}, Risks: []configv1.ConditionalUpdateRisk{
				{Name: "Applies", Conditions: is("Applies", "True")}, {Name: "DoesNotApply", Conditions: is("Applies", "False")},
			}},
		},
	}}
	want := &upgrade.Targets{
		Recommended: []string{"5.0.1", "4.23.10", "4.23.2"},
		Risky:       []upgrade.RiskyTarget{{Version: "4.23.1", Risks: []string{"Applies", "Named"}}},
	}
	if diff := cmp.Diff(want, upgradeOf(version).NextMinor); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	for patch := range 30 {
		version.Status.AvailableUpdates = append(version.Status.AvailableUpdates, configv1.Release{Version: fmt.Sprintf("5.1.%d", patch)})
	}
	if got := upgradeOf(version).NextMinor; len(got.Recommended) != 10 || got.Recommended[0] != "5.1.29" || got.Older != 23 {
		t.Errorf("got %+v, want the newest ten and a count of the rest", got)
	}
}

func TestMessageIs(t *testing.T) {
	long := strings.Repeat("line\n", 8000)
	for _, test := range []struct {
		spoke, other string
		want         bool
	}{
		{"a\nb", "b\na", true},
		{"a\nb", "a\nc", false},
		{"a\nb", "a", false},
		{long + "x", long + "y", true},
		{long + "x", long[:32<<10], true},
		{"first\n" + long, long + "first\n", true},
		{"a" + long, "b" + long, false},
	} {
		if got := clusterversion.SameMessage(new(blockedWith(test.spoke)), test.other); got != test.want {
			t.Errorf("%.20q against %.20q: got %t", test.spoke, test.other, got)
		}
	}
	if !clusterversion.SameMessage(new(decide()), "") || clusterversion.SameMessage(new(decide()), "text") {
		t.Error("an unblocked cluster's message must be the empty one")
	}
}

func TestTheOrderOfLinesIsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringN(1, 20, -1), 1, 8).Draw(t, "lines")
		shuffled := strings.Join(rapid.Permutation(lines).Draw(t, "order"), "\n")
		if status := blockedWith(strings.Join(lines, "\n")); !clusterversion.SameMessage(new(status), shuffled) || status.MessageDigest != blockedWith(shuffled).MessageDigest {
			t.Fatal("the reordered message differs")
		}
	})
}

func upgradeOf(object *configv1.ClusterVersion) upgrade.Status {
	return clusterversion.Read(object).Upgrade
}
