package upgrades

import (
	"fmt"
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
	// SharedFirstHop is the same for those that are two updates from the goal, which SharedTarget leaves out.
	SharedFirstHop string `json:"sharedFirstHop,omitempty"`
}

// Summarize counts the items.
func Summarize(items []Item) Summary {
	summary := Summary{Clusters: len(items), Verdicts: map[readiness.Verdict]int{}, Causes: map[readiness.Name]int{}}
	for _, verdict := range readiness.Verdicts() {
		summary.Verdicts[verdict] = 0
	}
	for _, item := range items {
		if summary.Verdicts[item.Ready]++; item.State == report.Current && item.Ready != readiness.Ready {
			for _, cause := range item.Holding() {
				summary.Causes[cause.Name]++
			}
		}
	}
	summary.SharedTarget, _ = sharedBy(items, false)
	summary.SharedFirstHop, _ = sharedBy(items, true)
	return summary
}

// sharedBy returns the newest release that all the ready items can take, or "", and whether any is ready.
func sharedBy(items []Item, firstHop bool) (newest string, anyReady bool) {
	var shared []string
	for _, item := range items {
		switch {
		case item.Ready != readiness.Ready || item.FirstHop != firstHop:
		case !anyReady:
			shared, anyReady = slices.Clone(item.Recommended), true
		default:
			shared = slices.DeleteFunc(shared, func(version string) bool { return !slices.Contains(item.Recommended, version) })
		}
	}
	return append(shared, "")[0], anyReady
}

// LeftOutNote is a sentence that counts the clusters with no row, or "".
func (s Survey) LeftOutNote() string {
	if len(s.LeftOut) == 0 {
		return ""
	}
	return "Left out: " + inWords(s.LeftOut, omissions) + "."
}

// printTotals prints the lines that follow the table. The last accounts for every cluster.
func (s Survey) printTotals(out *terminal.Printer) {
	if len(s.Items) > 0 {
		out.Blank()
	} else if s.Exposure == nil {
		return
	}
	ready := "the ready clusters"
	if s.hasHops() {
		ready += " that are one update away"
	}
	switch shared, anyReady := sharedBy(s.Items, false); {
	case !anyReady || !s.question.To.IsSet():
	case shared == "":
		out.Linef("No recommended release is shared by %s. Give each its own target, or split them with --to RELEASE.", ready)
	default:
		out.Linef("The newest release that all %s share is %s.", ready, shared)
	}
	if s.hasHops() {
		out.Linef("Where %s is two updates away, READY and TARGET are about the first hop.", &s.question.To)
	}
	if s.SharedFirstHop != "" {
		out.Linef("The newest first hop that the ready clusters share is %s.", s.SharedFirstHop)
	}
	s.printWaysToAlerts(out)
	clusters, counts := s.Clusters, fmt.Sprintf("%d ready, %d held back, %d with no target, %d unknown",
		s.Verdicts[readiness.Ready], s.Verdicts[readiness.NotReady], s.Verdicts[readiness.NoTarget], s.Verdicts[readiness.Unknown])
	if s.Exposure != nil {
		clusters, counts = 0, inWords(s.Exposure, exposures)
		for _, count := range s.Exposure {
			clusters += count
		}
	}
	out.Linef("%s", strings.TrimSpace(fmt.Sprintf("%s: %s. %s", terminal.Count(clusters, "cluster"), counts, s.LeftOutNote())))
}

// View shows a row for each cluster, and then the totals.
func (s Survey) View(out *terminal.Printer) listing.View[Item] {
	return listing.View[Item]{
		Columns:  columns(s.hasHops()),
		Document: func(sorted []Item) any { return Survey{Items: sorted, Totals: s.Totals} },
		Text: func(items []Item, table func([]Item)) {
			table(items)
			s.printTotals(out)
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
func (s Survey) GroupView(out *terminal.Printer, key string) listing.View[Group] {
	count := func(header string, verdict readiness.Verdict) listing.Column[Group] {
		return listing.Column[Group]{Header: header, Cell: func(g Group) string { return strconv.Itoa(g.Verdicts[verdict]) }}
	}
	return listing.View[Group]{
		Columns: []listing.Column[Group]{
			{Header: listing.LabelHeader(key), Cell: func(g Group) string { return g.Value }},
			{Header: "CLUSTERS", Cell: func(g Group) string { return strconv.Itoa(g.Clusters) }},
			count("READY", readiness.Ready), count("HELD-BACK", readiness.NotReady),
			count("NO-TARGET", readiness.NoTarget), count("UNKNOWN", readiness.Unknown),
			{Header: "SHARED-TARGET", Wide: !s.question.To.IsSet(), Cell: func(g Group) string { return g.SharedTarget }},
			{Header: "CAUSES", Cell: func(g Group) string { return terminal.CommonestFirst(g.Causes) }},
		},
		Document: func(sorted []Group) any {
			return struct {
				Items []Group `json:"items"`
				Totals
			}{sorted, s.Totals}
		},
		Text: func(groups []Group, table func([]Group)) {
			table(groups)
			s.printTotals(out)
		},
	}
}
