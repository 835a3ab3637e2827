package blockers

import (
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

const namesPerRow = 5

// Columns are those of the formats that have a row for each cluster.
func Columns() []listing.Column[Cluster] {
	return []listing.Column[Cluster]{
		{Header: "PART", Cell: func(c Cluster) string { return string(c.Part) }},
		{Header: "STATE", Cell: func(c Cluster) string { return string(c.State) }},
		{Header: "VERSION", Cell: func(c Cluster) string { return c.Version }},
		{Header: "REASON", Cell: func(c Cluster) string { return c.Blocker }},
		{Header: "OPERATORS", Cell: func(c Cluster) string { return strings.Join(c.Operators, ",") }},
	}
}

// Print names a few clusters of each group, or all when wide.
func (s Summary) Print(out *terminal.Printer, withNamespace, wide bool) {
	names := func(clusters []Cluster) string {
		all := make([]string, len(clusters))
		for i, c := range clusters {
			all[i] = c.Display(withNamespace)
			if c.State != report.Current && c.Blocker != "" {
				all[i] += " (was " + c.Blocker + ")"
			}
		}
		if wide {
			return strings.Join(all, ", ")
		}
		return terminal.Abridge(all, namesPerRow)
	}
	section := func(title string, header []string, rows [][]string) {
		if len(rows) > 0 {
			out.Linef("%s:", title)
			out.Table(header, rows)
			out.Blank()
		}
	}

	var rows [][]string
	blocked := 0
	for _, group := range s.Blocked {
		blocked += len(group.Clusters)
		rows = append(rows, []string{group.Reason, strings.Join(group.Operators, ","), strconv.Itoa(len(group.Clusters)), names(group.Clusters)})
	}
	section("Blocked", []string{"REASON", "OPERATORS", "COUNT", "CLUSTERS"}, rows)
	only := slices.DeleteFunc(slices.Clone(s.MidUpdate), func(c Cluster) bool { return c.besidesUpdating() != "" })
	troubled := slices.DeleteFunc(slices.Clone(s.MidUpdate), func(c Cluster) bool { return c.besidesUpdating() == "" })
	section("Mid-update, and stalled or blocked", []string{"REASON", "COUNT", "CLUSTERS"}, rowsBy(troubled, Cluster.besidesUpdating, names))
	section("Only mid-update", []string{"VERSION", "COUNT", "CLUSTERS"}, rowsBy(only, func(c Cluster) string { return c.Version }, names))
	section("No fresh data", []string{"STATE", "COUNT", "CLUSTERS"}, rowsBy(s.NoFreshData, func(c Cluster) string { return string(c.State) }, names))
	midUpdate := fmt.Sprintf("%d only mid-update", len(only))
	if len(troubled) > 0 {
		midUpdate = fmt.Sprintf("%d mid-update", len(s.MidUpdate))
	}
	out.Linef("%s: %d upgradeable, %d blocked, %s, %d with no fresh data.",
		terminal.Count(len(s.Upgradeable)+blocked+len(s.MidUpdate)+len(s.NoFreshData), "cluster"),
		len(s.Upgradeable), blocked, midUpdate, len(s.NoFreshData))
	if held := slices.DeleteFunc(slices.Clone(s.Upgradeable), func(c Cluster) bool { return c.UpgradeReady != readiness.NotReady }); len(held) > 0 {
		out.Linef("Upgradeable, and yet not ready: %s. `spokewatch upgrades` says why.", names(held))
	}
}

func rowsBy(clusters []Cluster, key func(Cluster) string, names func([]Cluster) string) [][]string {
	groups := map[string][]Cluster{}
	for _, c := range clusters {
		groups[key(c)] = append(groups[key(c)], c)
	}
	var rows [][]string
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, []string{value, strconv.Itoa(len(groups[value])), names(groups[value])})
	}
	return rows
}
