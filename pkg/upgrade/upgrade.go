// Package upgrade reads from a ClusterVersion whether the cluster itself would refuse the next minor
// upgrade, and why. A cluster that would not may still be in no state for one: see package readiness.
package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Verdict is the value of the upgradeable label.
type Verdict string

// The verdicts. Anything but Allowed counts as blocked.
const (
	Allowed Verdict = "true"
	Blocked Verdict = "false"
	Unknown Verdict = "unknown"
)

const (
	unspecifiedReason = "Unspecified"
	// A release has about 35 ClusterOperators.
	maxOperators = 64
)

// Status is the decision about a cluster's upgrades, and the "upgrade" object of its report.
type Status struct {
	Upgradeable Verdict `json:"upgradeable"`
	// Reason is the spoke's own word for the blocker, before it is made a valid label.
	Reason string `json:"reason,omitempty"`
	// Message is the value for Hive's annotation: at most 32 KiB, and empty unless blocked.
	Message string `json:"message,omitempty"`
	// MessageCut is true when a report had room only for the start of Message.
	MessageCut bool `json:"messageCut,omitempty"`
	// MessageDigest identifies the message whatever the order of its lines.
	MessageDigest string `json:"messageDigest,omitempty"`
	// BlockingOperators are the ClusterOperators whose own Upgradeable is False. Decide leaves
	// this and the next two fields to the caller, since they take a second read: see WithOperators.
	BlockingOperators []string `json:"blockingOperators,omitempty"`
	// OperatorReason is the one blocking operator's own reason, where Reason says nothing. See Blocker.
	OperatorReason string `json:"operatorReason,omitempty"`
	// OperatorsProblem says why BlockingOperators may be out of date.
	OperatorsProblem string `json:"operatorsProblem,omitempty"`

	// Version is the one that the cluster runs, which lags DesiredVersion during an update.
	Version        string `json:"version,omitempty"`
	DesiredVersion string `json:"desiredVersion,omitempty"`
	Updating       bool   `json:"updating"`
	Channel        string `json:"channel,omitempty"`
	// NextMinor is nil when the cluster is offered no later minor version.
	NextMinor *Targets `json:"nextMinor,omitempty"`
	Reasoning string   `json:"reasoning"`
}

// Decide reads a ClusterVersion. The result shares no memory with it.
func Decide(version *configv1.ClusterVersion) Status {
	history := version.Status.History
	status := Status{
		Upgradeable:    Allowed,
		Version:        text.Name(release.Running(version.Status)),
		DesiredVersion: text.Name(version.Status.Desired.Version),
		Updating:       len(history) > 0 && history[0].State == configv1.PartialUpdate,
		Channel:        text.Name(version.Spec.Channel),
		Reasoning:      "ClusterVersion has no Upgradeable condition.",
	}
	status.NextMinor = nextMinorTargets(status.Version, version.Status)

	condition := upgradeableCondition(version.Status.Conditions)
	if condition == nil {
		return status
	}
	state := condition.Status
	switch state {
	case configv1.ConditionTrue:
		status.Reasoning = "ClusterVersion's Upgradeable condition is True."
		return status
	case configv1.ConditionFalse:
		status.Upgradeable = Blocked
	default:
		status.Upgradeable, state = Unknown, configv1.ConditionUnknown
	}
	message := cmp.Or(condition.Message, "Upgradeable: "+string(state))
	status.Reason = cmp.Or(text.Name(condition.Reason), unspecifiedReason)
	status.Message, status.MessageDigest = cutMessage(message), messageDigest(message)
	status.Reasoning = "ClusterVersion's Upgradeable condition is " + string(state) + "."
	return status
}

// BlockingOperators returns the sorted names of the operators whose own Upgradeable is False.
func BlockingOperators(operators []configv1.ClusterOperator) []string {
	var names []string
	for i := range operators {
		if c := upgradeableCondition(operators[i].Status.Conditions); c != nil && c.Status == configv1.ConditionFalse {
			names = append(names, text.Name(operators[i].Name))
		}
	}
	slices.Sort(names)
	return slices.Clone(names[:min(len(names), maxOperators)])
}

// WithOperators returns s with the operators whose own Upgradeable is False, given as the reason of
// each by its name.
func (s Status) WithOperators(reasons map[string]string) Status {
	s.BlockingOperators, s.OperatorReason = nil, ""
	if s.Upgradeable == Allowed {
		return s
	}
	names := slices.Sorted(maps.Keys(reasons))
	for _, name := range names[:min(len(names), maxOperators)] {
		s.BlockingOperators = append(s.BlockingOperators, text.Name(name))
	}
	if s.Reason == release.OpaqueReason && len(names) == 1 {
		s.OperatorReason = cmp.Or(text.Name(reasons[names[0]]), unspecifiedReason)
	}
	return s
}

// Blocker is the word for what blocks the upgrade. It is Reason, except where newer releases give
// one that says nothing. It is then the word that older releases give.
func (s Status) Blocker() string {
	if s.Reason == release.OpaqueReason {
		return cmp.Or(s.OperatorReason, "AdminAckRequired")
	}
	return s.Reason
}

// Labels returns the upgrade labels, all valid.
func (s Status) Labels() map[string]string {
	labels := map[string]string{wellknown.LabelUpdating: strconv.FormatBool(s.Updating)}
	text.SetLabel(labels, wellknown.LabelUpgradeable, string(s.Upgradeable))
	text.SetLabel(labels, wellknown.LabelVersion, s.Version)
	if minor, ok := release.MinorOf(s.Version); ok {
		labels[wellknown.LabelMinorVersion] = minor.String()
	}
	if s.Upgradeable != Allowed {
		labels[wellknown.HiveMinorUpgradeUnavailable] = "true"
		labels[wellknown.LabelUpgradeBlocker] = cmp.Or(text.LabelValue(s.Blocker()), unspecifiedReason)
	}
	return labels
}

func upgradeableCondition(conditions []configv1.ClusterOperatorStatusCondition) *configv1.ClusterOperatorStatusCondition {
	for i := range conditions {
		if conditions[i].Type == configv1.OperatorUpgradeable {
			return &conditions[i]
		}
	}
	return nil
}
