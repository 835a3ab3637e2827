// Package upgrade has the "upgrade" object of a report: whether the cluster itself would refuse the next
// minor upgrade, and why. A cluster that would not may still be in no state for one: see package readiness.
package upgrade

import (
	"cmp"
	"strconv"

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
	// BlockingOperators are the ClusterOperators whose own Upgradeable is False.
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

// Targets are the releases of a later minor version that a cluster is offered, newest first.
type Targets struct {
	Recommended []string      `json:"recommended,omitempty"`
	Risky       []RiskyTarget `json:"risky,omitempty"`
	// Older counts the releases left out of both lists.
	Older int `json:"older,omitempty"`
}

// RiskyTarget is a release that is supported but not recommended for this cluster.
type RiskyTarget struct {
	Version string   `json:"version"`
	Risks   []string `json:"risks,omitempty"`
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
		labels[wellknown.LabelUpgradeBlocker] = cmp.Or(text.LabelValue(s.Blocker()), release.UnspecifiedReason)
	}
	return labels
}
