// Package updates lists the updates that are under way, stalled or rejected, or that some nodes have yet to take.
package updates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// A cluster's message about a failing update can fill several lines of a terminal.
const narrowRunes = 80

// Item is one cluster's update, as last known unless State is current.
type Item struct {
	inventory.Ref
	inventory.Meta
	State       report.State          `json:"state"`
	UpdateState readiness.UpdateState `json:"updateState"`
	readiness.Update
	NodesBehind bool     `json:"nodesBehind,omitempty"`
	PausedPools []string `json:"pausedPools,omitempty"`
}

// ItemOf reports whether the cluster has an update to list. If it has none, the item is the row
// that ends one in a watch, and To is the version that the cluster runs.
func ItemOf(c inventory.Cluster) (Item, bool) {
	item := Item{Ref: c.Ref, Meta: c.Meta, State: c.State, UpdateState: readiness.Idle}
	version, status := c.Labels[wellknown.LabelVersion], c.Readiness()
	switch {
	case status != nil && status.UpdateState != "":
		item.UpdateState, item.Update = status.UpdateState, *cmp.Or(status.Update, &readiness.Update{})
		item.NodesBehind, item.PausedPools = status.NodesBehind, status.PausedPools
	case c.Labels[wellknown.LabelUpdating] == "true":
		// An older agent tells only this much.
		if item.UpdateState, item.From = readiness.ControlPlane, version; c.Report != nil && c.Report.Upgrade != nil {
			item.To = c.Report.Upgrade.DesiredVersion
		}
	case version == "":
		// With its labels gone, nothing says that an update has ended.
		item.UpdateState = ""
		return item, false
	}
	if item.UpdateState == readiness.Idle {
		item.To = version
	}
	if len(item.PausedPools) > 0 {
		item.WaitingOn = strings.TrimPrefix(item.WaitingOn+"; paused pool "+strings.Join(item.PausedPools, ", "), "; ")
	}
	return item, item.UpdateState != readiness.Idle || item.NodesBehind
}

// Items has first the updates that need a person.
func Items(clusters []inventory.Cluster) (items []Item) {
	for _, c := range clusters {
		if item, listed := ItemOf(c); listed {
			items = append(items, item)
		}
	}
	urgency := func(i Item) int {
		return slices.Index([]readiness.UpdateState{readiness.Rejected, readiness.Stalled}, i.UpdateState)
	}
	slices.SortStableFunc(items, func(a, b Item) int { return urgency(b) - urgency(a) })
	return items
}

// Columns are those of the table. narrow cuts long messages.
func Columns(narrow bool) []listing.Column[Item] {
	return []listing.Column[Item]{
		{Header: "STATE", Cell: func(i Item) string { return string(i.State) }},
		{Header: "UPDATE", Cell: func(i Item) string { return string(i.UpdateState) }},
		{Header: "FROM", Cell: func(i Item) string { return i.From }},
		{Header: "TO", Cell: func(i Item) string { return i.To }},
		listing.AgeColumn("FOR", false, func(i Item) time.Time { return i.Since }),
		{Header: "WAITING-ON", Cell: func(i Item) string {
			if narrow {
				return i.briefly()
			}
			return i.WaitingOn
		}},
	}
}

// briefly gives ages in place of times, and cuts a long text, but never within what it says of the first node's pod.
func (i Item) briefly() string {
	text, limit := i.WaitingOn, narrowRunes
	for _, node := range i.Nodes {
		text = strings.Replace(text, " since "+node.Since.Format(time.RFC3339), " for "+terminal.Age(node.Since), 1)
	}
	if first, _, _ := strings.Cut(text, "; "); len(i.Nodes) > 0 && i.Nodes[0].Pod != "" {
		limit = max(limit, len([]rune(first))+len("; ..."))
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return text
}
