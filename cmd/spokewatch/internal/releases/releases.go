package releases

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Item is what the fleet, or one group of it, knows of a release. All but NotCurrent counts only current clusters.
type Item struct {
	Release string `json:"release"`
	// Value is that of the label by which the clusters are grouped.
	Value string `json:"value,omitempty"`
	// Running counts the clusters that are on the release, and NodesBehind those of them whose nodes lag.
	Running     int `json:"running"`
	NodesBehind int `json:"nodesBehind"`
	// Since is when the first update to it, or the first installation of it, ended.
	Since time.Time `json:"since,omitzero"`
	// OnTheWay leaves out those that are stalled.
	OnTheWay   int `json:"onTheWay"`
	Stalled    int `json:"stalled"`
	NotCurrent int `json:"notCurrent"`
	// Updates counts the completed updates to it, of which the median and the longest are given.
	Updates        int   `json:"updates"`
	MedianSeconds  int64 `json:"medianSeconds,omitempty"`
	LongestSeconds int64 `json:"longestSeconds,omitempty"`
	// Causes counts the clusters on which each cause began while they had the release, and still holds.
	Causes map[readiness.Name]int `json:"causes"`

	took []time.Duration
}

// List is the answer in JSON and YAML.
type List struct {
	Items      []Item `json:"items"`
	Clusters   int    `json:"clusters"`
	NotCurrent int    `json:"notCurrent"`
	// LeftOut counts the clusters that have no part in any item.
	LeftOut int `json:"leftOut"`
}

// Survey has an item for each release that is wanted, newest first, and with a groupBy for each value of that label.
func Survey(clusters []inventory.Cluster, groupBy string, wanted func(version string) bool) List {
	list := List{Clusters: len(clusters)}
	byRelease := map[string][]Item{}
	for _, group := range listing.GroupBy(clusters, groupBy) {
		items := map[string]*Item{}
		for _, c := range group.Items {
			stays := slices.DeleteFunc(staysOf(c), func(s stay) bool {
				return !wanted(s.To) || c.State != report.Current && !s.running && !s.arriving
			})
			if c.State != report.Current {
				list.NotCurrent++
			}
			if len(stays) == 0 {
				list.LeftOut++
			}
			for _, s := range stays {
				if items[s.To] == nil {
					items[s.To] = &Item{Release: s.To, Value: group.Value, Causes: map[readiness.Name]int{}}
				}
				items[s.To].add(c.State, s)
			}
		}
		for version, item := range items {
			item.measure()
			byRelease[version] = append(byRelease[version], *item)
		}
	}
	for _, version := range release.NewestFirst(slices.Collect(maps.Keys(byRelease))) {
		list.Items = append(list.Items, byRelease[version]...)
	}
	return list
}

func (i *Item) add(state report.State, s stay) {
	switch {
	case state != report.Current:
		i.NotCurrent++
		return
	case s.stalled:
		i.Stalled++
	case s.arriving:
		i.OnTheWay++
	}
	if s.running {
		if i.Running++; s.nodesBehind {
			i.NodesBehind++
		}
	}
	for _, cause := range s.causes {
		i.Causes[cause.Name]++
	}
	if s.arriving {
		return
	}
	if !s.Ended.IsZero() && (i.Since.IsZero() || s.Ended.Before(i.Since)) {
		i.Since = s.Ended
	}
	if took, known := s.took(); known {
		i.took = append(i.took, took)
	}
}

func (i *Item) measure() {
	if i.Updates = len(i.took); i.Updates > 0 {
		slices.Sort(i.took)
		i.MedianSeconds = int64((i.took[(i.Updates-1)/2]/2 + i.took[i.Updates/2]/2).Seconds())
		i.LongestSeconds = int64(i.took[i.Updates-1].Seconds())
	}
}

// View shows a row for each item, and then counts the clusters.
func (l List) View(out *terminal.Printer, groupBy string) listing.View[Item] {
	count := func(header string, wide bool, of func(Item) int) listing.Column[Item] {
		return listing.Column[Item]{Header: header, Wide: wide, Cell: func(i Item) string { return strconv.Itoa(of(i)) }}
	}
	took := func(header string, seconds func(Item) int64) listing.Column[Item] {
		return listing.Column[Item]{
			Header: header, SortKey: func(i Item) string { return strconv.FormatInt(seconds(i), 10) },
			Cell: func(i Item) string {
				if i.Updates == 0 {
					return ""
				}
				return duration.HumanDuration(time.Duration(seconds(i)) * time.Second)
			},
		}
	}
	columns := []listing.Column[Item]{
		{Header: "RELEASE", Cell: func(i Item) string { return i.Release }},
		count("RUNNING", false, func(i Item) int { return i.Running }),
		listing.AgeColumn("SINCE", false, func(i Item) time.Time { return i.Since }),
		count("ON-THE-WAY", false, func(i Item) int { return i.OnTheWay }),
		count("STALLED", false, func(i Item) int { return i.Stalled }),
		count("NOT-CURRENT", false, func(i Item) int { return i.NotCurrent }),
		took("MEDIAN", func(i Item) int64 { return i.MedianSeconds }),
		took("LONGEST", func(i Item) int64 { return i.LongestSeconds }),
		{Header: "CAUSES", Cell: func(i Item) string { return terminal.CommonestFirst(i.Causes) }},
		count("UPDATES", true, func(i Item) int { return i.Updates }),
		count("NODES-BEHIND", true, func(i Item) int { return i.NodesBehind }),
	}
	if groupBy != "" {
		columns = slices.Insert(columns, 1, listing.Column[Item]{Header: listing.LabelHeader(groupBy), Cell: func(i Item) string { return i.Value }})
	}
	return listing.View[Item]{
		Columns:  columns,
		Document: func(sorted []Item) any { l.Items = sorted; return l },
		Text: func(sorted []Item, table func([]Item)) {
			if table(sorted); len(sorted) > 0 {
				out.Blank()
			}
			out.Linef("%s: %d not current, %d in no row. Times are the control plane's, from each cluster's last %d updates.",
				terminal.Count(l.Clusters, "cluster"), l.NotCurrent, l.LeftOut, readiness.MaxCompleted)
		},
	}
}
