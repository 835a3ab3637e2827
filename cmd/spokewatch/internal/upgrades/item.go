// Package upgrades says which clusters are ready to update, to which release, and why the others are not.
package upgrades

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Question is what is asked of each cluster.
type Question struct {
	Kind readiness.Kind
	// To and AtLeast say which releases are wanted. At most one is set.
	To      Goal
	AtLeast Fix
	// Proof, unless nil, must prove a release for it to be a target.
	Proof *releases.Proof
	// OnlyReady keeps the ready clusters, and Cover few of those that between them have every value of these labels.
	OnlyReady bool
	Cover     []string
}

// Item is one cluster's answer. All but Ready is last known unless State is current.
type Item struct {
	inventory.Ref
	inventory.Meta
	State   report.State `json:"state"`
	Version string       `json:"version,omitempty"`
	Channel string       `json:"channel,omitempty"`
	// Update is the kind that the answer is about.
	Update readiness.Kind `json:"update"`
	readiness.Answer
	// FirstHop is true if the goal is two updates away, so that the answer is about the first.
	FirstHop bool `json:"firstHop,omitempty"`
	// MoveToChannel is the channel that leads to the goal, if the cluster is on another.
	MoveToChannel string `json:"moveToChannel,omitempty"`
	// Exposure is set if the question is about a fix.
	Exposure Exposure `json:"exposure,omitempty"`
	// Causes are those that hold this kind of update back, and those that are accepted.
	Causes    []readiness.Cause     `json:"causes,omitempty"`
	Unchecked []readiness.Unchecked `json:"unchecked,omitempty"`
	// ApprovalProblem says what is wrong with the annotation that approves releases.
	ApprovalProblem string `json:"approvalProblem,omitempty"`
}

// Ask answers for one cluster, whether or not the goal concerns it.
func (q Question) Ask(c inventory.Cluster) Item {
	item := q.ask(c, q.Kind, &q.To)
	if q.To.release != "" && release.AtLeast(item.Version, q.To.release) {
		item.Answer = withoutTarget(item.Answer, alreadyThere, fmt.Sprintf("The cluster runs %s, so %s is no update.", item.Version, &q.To))
	}
	return item
}

func versionOf(c inventory.Cluster) string { return c.Labels[wellknown.LabelVersion] }

func (q Question) ask(c inventory.Cluster, kind readiness.Kind, w wish) Item {
	status := c.Readiness()
	answer := status.Answer(kind)
	answer.Ready = c.Verdict(kind)
	if answer.Target != "" && len(answer.Recommended) == 0 {
		// Only the label is left of the releases.
		answer.Recommended, answer.Older = []string{answer.Target}, true
	}
	if w.String() != "" {
		answer = narrow(answer, w)
	}
	item := Item{
		Ref: c.Ref, Meta: c.Meta, State: c.State, Version: versionOf(c), Channel: c.Labels[wellknown.LabelChannel],
		Update: kind, Answer: demandProof(answer, q.Proof, w), Unchecked: checks.UncheckedFor(status, kind),
	}
	if status != nil {
		item.ApprovalProblem = status.ApprovalProblem
	}
	for _, cause := range Causes(status) {
		if cause.Handling == readiness.Accepted || slices.Contains(cause.HoldsBack, kind) {
			item.Causes = append(item.Causes, cause)
		}
	}
	return item
}

// Holding leaves out the accepted causes.
func (i Item) Holding() []readiness.Cause {
	return slices.DeleteFunc(slices.Clone(i.Causes), func(c readiness.Cause) bool { return c.Handling == readiness.Accepted })
}

// columns are those of the table. Scripts count them, so the channel to move to goes last.
func columns(withHops bool) []listing.Column[Item] {
	all := []listing.Column[Item]{
		{Header: "VERSION", Cell: func(i Item) string { return i.Version }},
		{Header: "READY", Cell: func(i Item) string { return string(i.Ready) }},
		{Header: "TARGET", Cell: func(i Item) string { return i.Target }},
		{Header: "WHY", Cell: Item.why},
		{Header: "STATE", Wide: true, Cell: func(i Item) string { return string(i.State) }},
		{Header: "CHANNEL", Wide: true, Cell: func(i Item) string { return i.Channel }},
		listing.AgeColumn("SINCE", true, Item.heldSince),
		{Header: "DETAIL", Wide: true, Cell: Item.detail},
	}
	if withHops {
		all = append(all, listing.Column[Item]{Header: "MOVE-TO-CHANNEL", Cell: func(i Item) string { return i.MoveToChannel }})
	}
	return all
}

// why has no spaces, so that a script can split the row.
func (i Item) why() string {
	if i.State != report.Current {
		return string(i.State)
	}
	var words []string
	for _, cause := range i.Holding() {
		words = append(words, string(cause.Name))
	}
	for _, unchecked := range i.Unchecked {
		words = append(words, string(unchecked.Source)+"(unchecked)")
	}
	if i.NoTargetReason != "" {
		words = append(words, string(i.NoTargetReason))
	}
	if len(words) == 0 && i.Ready == readiness.Unknown {
		words = append(words, "NoVerdict")
	}
	for _, cause := range i.Causes {
		if cause.Handling == readiness.Accepted {
			words = append(words, string(cause.Name)+"(accepted)")
		}
	}
	for _, entry := range i.acceptedForTarget() {
		words = append(words, entry+"(accepted)")
	}
	return strings.Join(words, ",")
}

func (i Item) heldSince() (earliest time.Time) {
	for _, cause := range i.Holding() {
		if !cause.Since.IsZero() && (earliest.IsZero() || cause.Since.Before(earliest)) {
			earliest = cause.Since
		}
	}
	return earliest
}

func (i Item) detail() string {
	if i.State != report.Current {
		return ""
	}
	var parts []string
	for _, cause := range i.Holding() {
		parts = append(parts, fmt.Sprintf("%s: %s", cause.Name, advise(cause, cause.Name == checks.OperatorNotUpgradeable)))
	}
	for _, unchecked := range i.Unchecked {
		parts = append(parts, fmt.Sprintf("%s: %s", unchecked.Source, unchecked.Problem))
	}
	parts = append(parts, i.Notes()...)
	if i.FirstHop && i.MoveToChannel != "" {
		parts = append(parts, "Move to the channel that leads there: oc adm upgrade channel "+i.MoveToChannel)
	}
	return strings.Join(parts, " | ")
}

// Notes are the sentences on the target, or on why there is none.
func (i Item) Notes() []string {
	return only([]string{i.NoTargetMessage, i.RisksInTheWay(), i.Caveat(), i.ApprovalProblem}, func(note string) bool { return note != "" })
}
