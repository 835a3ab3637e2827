package clusterversion

import (
	"cmp"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

// A release has about 35 ClusterOperators.
const maxOperators = 64

// upgradeable reads whether the cluster itself would refuse the next minor upgrade, and why.
func upgradeable(object *configv1.ClusterVersion) upgrade.Status {
	history, conditions := object.Status.History, object.Status.Conditions
	status := upgrade.Status{
		Upgradeable:    upgrade.Allowed,
		Version:        text.Name(release.Running(object.Status)),
		DesiredVersion: text.Name(object.Status.Desired.Version),
		Updating:       len(history) > 0 && history[0].State == configv1.PartialUpdate,
		Channel:        text.Name(object.Spec.Channel),
		Reasoning:      "ClusterVersion has no Upgradeable condition.",
	}
	i := slices.IndexFunc(conditions, func(c configv1.ClusterOperatorStatusCondition) bool { return c.Type == configv1.OperatorUpgradeable })
	if i < 0 {
		return status
	}
	state := conditions[i].Status
	switch state {
	case configv1.ConditionTrue:
		status.Reasoning = "ClusterVersion's Upgradeable condition is True."
		return status
	case configv1.ConditionFalse:
		status.Upgradeable = upgrade.Blocked
	default:
		status.Upgradeable, state = upgrade.Unknown, configv1.ConditionUnknown
	}
	message := cmp.Or(conditions[i].Message, "Upgradeable: "+string(state))
	status.Reason = cmp.Or(text.Name(conditions[i].Reason), release.UnspecifiedReason)
	status.Message, status.MessageDigest = cutMessage(message), messageDigest(message)
	status.Reasoning = "ClusterVersion's Upgradeable condition is " + string(state) + "."
	return status
}

// WithOperators returns a blocked status with the operators whose own Upgradeable is False, given as
// the reason of each by its name.
func WithOperators(s upgrade.Status, reasons map[string]string) upgrade.Status {
	names := slices.Sorted(maps.Keys(reasons))
	for _, name := range names[:min(len(names), maxOperators)] {
		s.BlockingOperators = append(s.BlockingOperators, text.Name(name))
	}
	if s.Reason == release.OpaqueReason && len(names) == 1 {
		s.OperatorReason = cmp.Or(text.Name(reasons[names[0]]), release.UnspecifiedReason)
	}
	return s
}
