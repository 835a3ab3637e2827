// Package readiness has the "readiness" object of a report: whether a cluster is ready to update, to
// which release, what stands in the way, and how an update that is under way is going.
package readiness

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Verdict is the value of the upgrade-ready and patch-ready labels.
type Verdict string

// The verdicts. Only Ready permits an update.
const (
	Ready    Verdict = "true"
	NotReady Verdict = "false"     // A cause holds the update back.
	NoTarget Verdict = "no-target" // Nothing does, but no such release is recommended.
	Unknown  Verdict = "unknown"   // The cluster's state is not current, or something is unchecked.
)

// Verdicts lists every verdict.
func Verdicts() []Verdict { return []Verdict{Ready, NotReady, NoTarget, Unknown} }

// Kind is a kind of update.
type Kind string

// The kinds of update.
const (
	Minor Kind = "minor" // To the next minor version.
	Patch Kind = "patch" // Within the running minor version.
)

// Status is the decision about a cluster's updates, and the "readiness" object of its report.
type Status struct {
	Upgrade   Answer      `json:"upgrade"`
	Patch     Answer      `json:"patch"`
	Causes    []Cause     `json:"causes,omitempty"`
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// AcceptProblem says which entries of the accept annotation were ignored, and why.
	AcceptProblem string `json:"acceptProblem,omitempty"`
	// ApprovalProblem says the same of the annotation that approves releases.
	ApprovalProblem string `json:"approvalProblem,omitempty"`
	Channel         string `json:"channel,omitempty"`
	// Completed has the last few completed updates, newest first.
	Completed []CompletedUpdate `json:"completed,omitempty"`
	// UpdateState is empty until ClusterVersion has been read.
	UpdateState UpdateState `json:"updateState,omitempty"`
	// Update is nil while UpdateState is Idle.
	Update *Update `json:"update,omitempty"`
	// NodesBehind is true while a pool has yet to bring its nodes to its configuration, and PausedPools
	// names the first few such pools that are paused.
	NodesBehind bool     `json:"nodesBehind,omitempty"`
	PausedPools []string `json:"pausedPools,omitempty"`
	Reasoning   string   `json:"reasoning"`
}

// Answer is the verdict on one kind of update, with the releases that are offered for it.
type Answer struct {
	Ready Verdict `json:"ready"`
	Offer
}

// Name is the name of a cause, and the last part of its label's key. docs/labels.md lists them.
type Name string

// Handling is the value of a cause's label.
type Handling string

// What a cause asks of a cluster's owner.
const (
	Wait     Handling = "wait"     // It passes by itself.
	Act      Handling = "act"      // Somebody must do something.
	Accepted Handling = "accepted" // It is shown, and holds nothing back.
)

// Cause is one thing that stands in an update's way.
type Cause struct {
	Name     Name     `json:"name"`
	Handling Handling `json:"handling"`
	// HoldsBack is empty for a cause that is accepted.
	HoldsBack []Kind `json:"holdsBack,omitempty"`
	// Since is the first time among Subjects. Where the spoke gives none, it is when the cause was first seen.
	Since time.Time `json:"since,omitzero"`
	// Subjects are the few oldest things that the cause is about, with those that are accepted last.
	// More is true if there are others.
	Subjects []Subject `json:"subjects,omitempty"`
	More     bool      `json:"more,omitempty"`
	// Advice says what to do.
	Advice string `json:"advice,omitempty"`
}

// Subject is an operator, pool, node, budget, gate, API or condition that a cause is about.
// Its text comes from the spoke.
type Subject struct {
	Name   string `json:"name"`
	Reason string `json:"reason,omitempty"`
	// Detail is one line, such as a condition's message or an API's callers.
	Detail string    `json:"detail,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Accepted is set only in a cause that is not accepted as a whole.
	Accepted bool `json:"accepted,omitempty"`
}

// String gives all but the time, as in "etcd (EtcdMembers_UnhealthyMembers): Degraded".
func (s Subject) String() string {
	line := s.Name
	if s.Reason != "" {
		line += " (" + s.Reason + ")"
	}
	if s.Accepted {
		line += " (accepted)"
	}
	if s.Detail != "" {
		line += ": " + s.Detail
	}
	return line
}

// SourceName names something that is read from a spoke.
type SourceName string

// Unchecked is a source that could not be looked at. The causes that were last found in it stay.
type Unchecked struct {
	Source  SourceName `json:"source"`
	Problem string     `json:"problem,omitempty"`
	// WaivedFor has the kinds of update that do without it, since each cause that it could show is accepted.
	WaivedFor []Kind `json:"waivedFor,omitempty"`
}

// Answer returns the answer for one kind of update. A nil Status has only an Unknown verdict.
func (s *Status) Answer(kind Kind) Answer {
	switch {
	case s == nil:
		return Answer{Ready: Unknown}
	case kind == Patch:
		return s.Patch
	}
	return s.Upgrade
}

// Cause returns the cause of that name, or nil if it does not hold. s may be nil.
func (s *Status) Cause(name Name) *Cause {
	if s != nil {
		for i := range s.Causes {
			if s.Causes[i].Name == name {
				return &s.Causes[i]
			}
		}
	}
	return nil
}

// Holding returns the causes that hold back one kind of update. s may be nil.
func (s *Status) Holding(kind Kind) (causes []Cause) {
	if s != nil {
		for _, cause := range s.Causes {
			if slices.Contains(cause.HoldsBack, kind) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// WithoutVerdicts returns s as it stands for a cluster whose state is not current: the facts stay,
// and both verdicts are Unknown. It returns nil for nil.
func (s *Status) WithoutVerdicts() *Status {
	if s == nil {
		return nil
	}
	facts := *s
	facts.Upgrade.Ready, facts.Patch.Ready = Unknown, Unknown
	facts.Reasoning = "There is no verdict while the cluster's state is not current."
	return &facts
}

// Labels returns the labels that are facts, all valid, or nil for nil. The verdicts are not among
// them: they depend on the cluster's state too, so the report gives them.
func (s *Status) Labels() map[string]string {
	if s == nil {
		return nil
	}
	labels := map[string]string{}
	text.SetLabel(labels, wellknown.LabelUpgradeTarget, s.Upgrade.Target)
	text.SetLabel(labels, wellknown.LabelPatchTarget, s.Patch.Target)
	text.SetLabel(labels, wellknown.LabelChannel, s.Channel)
	text.SetLabel(labels, wellknown.LabelUpdateState, string(s.UpdateState))
	if s.NodesBehind {
		labels[wellknown.LabelNodesBehind] = "true"
	}
	for _, cause := range s.Causes {
		if name := string(cause.Name); name != "" && text.LabelValue(name) == name {
			text.SetLabel(labels, wellknown.CauseLabelPrefix+name, string(cause.Handling))
		}
	}
	return labels
}
