package status

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestNextSteps(t *testing.T) {
	for _, test := range []struct {
		state              report.State
		label, value, want string
	}{
		{report.Current, wellknown.LabelUpgradeable, "true", ""},
		{report.Current, wellknown.LabelUpdating, "true", "whether it still moves"},
		{report.Current, wellknown.LabelUpgradeBlocker, "MultipleReasons", "do what ClusterVersion's Upgradeable condition asks"},
		{report.Current, wellknown.LabelZoneState, "drifted", "pin anew"},
		{report.Current, wellknown.LabelEtcdSafeToScale, "false", "Restore etcd's members"},
		{report.Current, wellknown.LabelEtcdSafeToScale, "unknown", "Wait for the etcd operator"},
		{report.Current, wellknown.LabelEtcdUnsafeOverride, "true", "Remove the unsafe override"},
		{report.Unauthorized, wellknown.LabelZoneState, "drifted", "`spokewatch resync one -n team`"},
		{report.Hibernating, wellknown.LabelEtcdSafeToScale, "false", "If not, Hive is waiting for the machines"},
		{report.Stale, wellknown.LabelUpgradeable, "true", "Nobody vouches"},
		{report.Deleting, "", "", "being deleted"},
		{report.Paused, "", "", wellknown.HiveReconcilePause},
		{inventory.Unlabelled, "", "", "hub agent is running"},
	} {
		steps := NextSteps(inventory.Cluster{
			Ref: inventory.Ref{Namespace: "team", Name: "one"}, State: test.state,
			Labels: map[string]string{test.label: test.value}, Report: &report.Report{},
		})
		if len(steps) != min(1, len(test.want)) || !strings.Contains(strings.Join(steps, ""), test.want) {
			t.Errorf("%s with %s=%s: got %q, want only %q", test.state, test.label, test.value, steps, test.want)
		}
	}
}
