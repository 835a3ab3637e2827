package upgrades

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Summary counts some clusters' answers.
type Summary struct {
	Clusters int                       `json:"clusters"`
	Verdicts map[readiness.Verdict]int `json:"verdicts"`
	// Causes counts the current clusters that each cause holds back.
	Causes map[readiness.Name]int `json:"causes"`
	// SharedTarget is the newest release that is recommended for every ready cluster, if there is one.
	SharedTarget string `json:"sharedTarget,omitempty"`
}

// Summarize counts the items.
func Summarize(items []Item) Summary {
	summary := Summary{Clusters: len(items), Verdicts: map[readiness.Verdict]int{}, Causes: map[readiness.Name]int{}}
	for _, verdict := range readiness.Verdicts() {
		summary.Verdicts[verdict] = 0
	}
	var shared []string
	for _, item := range items {
		summary.Verdicts[item.Ready]++
		switch {
		case item.State != report.Current:
		case item.Ready != readiness.Ready:
			for _, cause := range item.Holding() {
				summary.Causes[cause.Name]++
			}
		case summary.Verdicts[readiness.Ready] == 1:
			shared = slices.Clone(item.Recommended)
		default:
			shared = slices.DeleteFunc(shared, func(release string) bool { return !slices.Contains(item.Recommended, release) })
		}
	}
	if len(shared) > 0 {
		summary.SharedTarget = shared[0]
	}
	return summary
}

// Print prints the lines that follow the table.
func (s Summary) Print(out *terminal.Printer, question Question) {
	ready := s.Verdicts[readiness.Ready]
	out.Blank()
	out.Linef("%s: %d ready, %d held back, %d with no target, %d unknown. Alerts are not checked.", terminal.Count(s.Clusters, "cluster"),
		ready, s.Verdicts[readiness.NotReady], s.Verdicts[readiness.NoTarget], s.Verdicts[readiness.Unknown])
	switch {
	case !question.To.IsSet() || ready == 0:
	case s.SharedTarget == "":
		out.Linef("The ready clusters share no recommended release. Give each its own target, or split them with --to RELEASE.")
	default:
		out.Linef("The newest release that all the ready clusters share is %s.", s.SharedTarget)
	}
}

// List is the answer in JSON and YAML.
type List struct {
	Items []Item `json:"items"`
	Summary
}

// View shows a row for each cluster, and then the summary.
func View(out *terminal.Printer, question Question) listing.View[Item] {
	return listing.View[Item]{
		Columns:  Columns(),
		Document: func(items []Item) any { return List{items, Summarize(items)} },
		Text: func(items []Item, table func([]Item)) {
			if table(items); len(items) > 0 {
				Summarize(items).Print(out, question)
			}
		},
	}
}

// Group counts the clusters that have one value of a label.
type Group struct {
	Value string `json:"value"`
	Summary
}

// Groups has one for each value of the label.
func Groups(items []Item, key string) (groups []Group) {
	for _, group := range listing.GroupBy(items, key) {
		groups = append(groups, Group{group.Value, Summarize(group.Items)})
	}
	return groups
}

// GroupView shows a row for each group, and then the summary of them all.
func GroupView(out *terminal.Printer, question Question, key string, all Summary) listing.View[Group] {
	count := func(header string, verdict readiness.Verdict) listing.Column[Group] {
		return listing.Column[Group]{Header: header, Cell: func(g Group) string { return strconv.Itoa(g.Verdicts[verdict]) }}
	}
	return listing.View[Group]{
		Columns: []listing.Column[Group]{
			{Header: listing.LabelHeader(key), Cell: func(g Group) string { return g.Value }},
			{Header: "CLUSTERS", Cell: func(g Group) string { return strconv.Itoa(g.Clusters) }},
			count("READY", readiness.Ready), count("HELD-BACK", readiness.NotReady),
			count("NO-TARGET", readiness.NoTarget), count("UNKNOWN", readiness.Unknown),
			{Header: "SHARED-TARGET", Wide: !question.To.IsSet(), Cell: func(g Group) string { return g.SharedTarget }},
			{Header: "CAUSES", Cell: func(g Group) string { return commonestFirst(g.Causes) }},
		},
		Text: func(groups []Group, table func([]Group)) {
			if table(groups); len(groups) > 0 {
				all.Print(out, question)
			}
		},
	}
}

func commonestFirst(counts map[readiness.Name]int) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b readiness.Name) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return strings.Join(parts, ",")
}
