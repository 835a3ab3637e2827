// Package upgrades says which clusters are ready to update, to which release, and why the others are not.
package upgrades

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Question is what is asked of each cluster.
type Question struct {
	Kind readiness.Kind
	To   Goal
}

// Item is one cluster's answer. All but Ready is last known unless State is current.
type Item struct {
	inventory.Ref
	inventory.Meta
	State   report.State `json:"state"`
	Version string       `json:"version,omitempty"`
	Channel string       `json:"channel,omitempty"`
	readiness.Answer
	// Causes are those that hold this kind of update back, and those that are accepted.
	Causes    []readiness.Cause     `json:"causes,omitempty"`
	Unchecked []readiness.Unchecked `json:"unchecked,omitempty"`
}

// Ask answers for one cluster, whether or not the goal concerns it.
func (q Question) Ask(c inventory.Cluster) Item {
	status := c.Readiness()
	answer := status.Answer(q.Kind)
	answer.Ready = c.Verdict(q.Kind)
	if answer.Target != "" && len(answer.Recommended) == 0 {
		// Only the label is left of the releases.
		answer.Recommended, answer.Older = []string{answer.Target}, true
	}
	item := Item{
		Ref: c.Ref, Meta: c.Meta, State: c.State, Version: c.Labels[wellknown.LabelVersion], Channel: c.Labels[wellknown.LabelChannel],
		Answer: q.To.narrow(answer), Unchecked: checks.UncheckedFor(status, q.Kind),
	}
	for _, cause := range Causes(status) {
		if cause.Handling == readiness.Accepted || slices.Contains(cause.HoldsBack, q.Kind) {
			item.Causes = append(item.Causes, cause)
		}
	}
	return item
}

// Items answers for the clusters that the goal concerns. unplaced names those whose version is not known.
func (q Question) Items(clusters []inventory.Cluster) (items []Item, unplaced []inventory.Ref) {
	for _, c := range clusters {
		switch version := c.Labels[wellknown.LabelVersion]; {
		case q.To.Concerns(q.Kind, version):
			items = append(items, q.Ask(c))
		case version == "":
			unplaced = append(unplaced, c.Ref)
		}
	}
	return items, unplaced
}

// Holding leaves out the accepted causes.
func (i Item) Holding() []readiness.Cause {
	return slices.DeleteFunc(slices.Clone(i.Causes), func(c readiness.Cause) bool { return c.Handling == readiness.Accepted })
}

// Columns are those of the table.
func Columns() []listing.Column[Item] {
	return []listing.Column[Item]{
		{Header: "VERSION", Cell: func(i Item) string { return i.Version }},
		{Header: "READY", Cell: func(i Item) string { return string(i.Ready) }},
		{Header: "TARGET", Cell: func(i Item) string { return i.Target }},
		{Header: "WHY", Cell: Item.why},
		{Header: "STATE", Wide: true, Cell: func(i Item) string { return string(i.State) }},
		{Header: "CHANNEL", Wide: true, Cell: func(i Item) string { return i.Channel }},
		listing.AgeColumn("SINCE", true, Item.heldSince),
		{Header: "DETAIL", Wide: true, Cell: Item.detail},
	}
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
	if i.NoTargetMessage != "" {
		parts = append(parts, i.NoTargetMessage)
	}
	return strings.Join(parts, " | ")
}
