package outage

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// Columns are those of the victims. Scripts count them, so a new one goes last.
func Columns() []listing.Column[Victim] {
	return []listing.Column[Victim]{
		{Header: "IMPACT", Cell: func(v Victim) string { return string(v.Impact) }, SortKey: func(v Victim) string { return strconv.Itoa(v.Impact.rank()) }},
		{Header: "PINNED-HERE", Cell: func(v Victim) string { return strconv.FormatBool(v.PinnedHere) }},
		{Header: "STATE", Cell: func(v Victim) string { return string(v.State) }},
		{Header: "TOPOLOGY", Wide: true, Cell: func(v Victim) string { return v.Topology }},
		{Header: "OTHER-ZONES", Wide: true, Cell: func(v Victim) string { return strings.Join(v.OtherZones, ",") }},
		{Header: "OBSERVED", Cell: func(v Victim) string { return string(v.Observed) }},
		{Header: "WORKERS-HERE", Cell: func(v Victim) string { return string(v.Workers) }},
		{Header: "DOWN-NOW", Cell: downNow},
		{Header: "LOST-ZONES", Wide: true, Cell: func(v Victim) string { return strings.Join(v.LostZones, ",") }},
	}
}

func downNow(v Victim) string {
	down := slices.Clone(v.DeadMembers)
	if v.WorkersDown {
		down = append(down, "all-workers")
	}
	return strings.Join(down, ",")
}

// GroupColumns are those of the groups for a label.
func GroupColumns(key string) []listing.Column[Group] {
	return []listing.Column[Group]{
		{Header: listing.LabelHeader(key), Cell: func(g Group) string { return g.Value }},
		countColumn("CLUSTERS", func(g Group) int { return g.Clusters }),
		countColumn("HIT", func(g Group) int { return g.Hit }),
		countColumn("LOSES-QUORUM", func(g Group) int { return g.LosesQuorum }),
		countColumn("LOSES-MEMBER", func(g Group) int { return g.LosesMember }),
		countColumn("LOSES-WORKERS", func(g Group) int { return g.LosesWorkers }),
		countColumn("PINNED", func(g Group) int { return g.Pinned }),
		countColumn("SEE-DOWN", func(g Group) int { return g.SeeDown }),
		countColumn("UNREACHABLE", func(g Group) int { return g.Unreachable }),
	}
}

func countColumn[T any](header string, count func(T) int) listing.Column[T] {
	return listing.Column[T]{Header: header, Cell: func(item T) string { return strconv.Itoa(count(item)) }}
}

// Print calls table for the rows, if anyone is hit. It adds the totals, and the clusters that it cannot speak for.
func (a Assessment) Print(out *terminal.Printer, options listing.Options, table func()) {
	zones := strings.Join(a.Zones, " and ")
	if len(a.Hit) == 0 {
		out.Linef("No cluster is known to have a node or a pin in zone %s. Known zones: %s.", zones, cmp.Or(terminal.Abridge(a.KnownZones, 20), "none"))
		if len(a.KnownZoneIDs) > 0 {
			out.Linef("Known ids: %s.", terminal.Abridge(a.KnownZoneIDs, 20))
		}
	} else {
		table()
		out.Blank()
		t := totalsOf(a.Hit)
		out.Linef("By last known facts, losing %s hits %d of %s. Loses quorum: %d. Loses a member: %d. Loses workers: %d. Pinned there: %d.",
			zones, t.Hit, terminal.Count(t.Hit+a.Unaffected+len(a.Unknown), "cluster"), t.LosesQuorum, t.LosesMember, t.LosesWorkers, t.Pinned)
		out.Linef("Of those, observed down: %d. Unreachable: %d.", t.SeeDown, t.Unreachable)
	}
	unidentified := map[inventory.Ref]bool{}
	for _, ref := range a.WithoutZoneID {
		unidentified[ref] = true
	}
	printUnread(out, options, slices.DeleteFunc(slices.Clone(a.Unknown), func(ref inventory.Ref) bool { return unidentified[ref] }))
	if len(a.WithoutZoneID) > 0 {
		out.Linef("%s may be there too, in a zone whose nodes carry no id: %s.", terminal.Count(len(a.WithoutZoneID), "cluster"), abridge(a.WithoutZoneID, options))
	}
}

func printUnread(out *terminal.Printer, options listing.Options, clusters []inventory.Ref) {
	if len(clusters) > 0 {
		out.Linef("The zones of %s are not known: %s.", terminal.Count(len(clusters), "cluster"), abridge(clusters, options))
	}
}

func abridge(clusters []inventory.Ref, options listing.Options) string {
	names := make([]string, len(clusters))
	for i, ref := range clusters {
		names[i] = ref.Display(options.WithNamespace)
	}
	if options.Wide() {
		return strings.Join(names, ", ")
	}
	return terminal.Abridge(names, 5)
}
