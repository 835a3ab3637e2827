package upgrades

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Omission is why a selected cluster has no row.
type Omission string

// The omissions.
const (
	UnknownVersion Omission = "unknownVersion"
	TooFarBehind   Omission = "olderMinor"
	AlreadyThere   Omission = "alreadyThere"
	NeedsPatch     Omission = "needsPatch"
	NoAgent        Omission = "noAgent"
	NotReady       Omission = "notReady"
	NeedsFirstHop  Omission = "needsFirstHop"
	NotNeeded      Omission = "notNeeded"
)

// wording is how the last line counts something.
type wording[Key ~string] struct {
	key   Key
	words string
}

var omissions = []wording[Omission]{
	{NotReady, "not ready"}, {NoAgent, "that no agent covers"}, {NeedsFirstHop, "two updates away"}, {NotNeeded, "not needed for the cover"},
	{TooFarBehind, "on too old a minor version"}, {NeedsPatch, "a patch update short of it (see --patch)"},
	{AlreadyThere, "already there or beyond"}, {UnknownVersion, "of unknown version"},
}

func inWords[Key ~string](counts map[Key]int, wordings []wording[Key]) string {
	var parts []string
	for _, w := range wordings {
		if count, found := counts[w.key]; found {
			parts = append(parts, fmt.Sprintf("%d %s", count, w.words))
		}
	}
	return strings.Join(parts, ", ")
}

// Survey is a question's answer for a fleet. Each cluster is among Items, counted in LeftOut, or fixed.
type Survey struct {
	Items []Item `json:"items"`
	Totals
	// Unplaced names the clusters that are left out since their version is not known.
	Unplaced []inventory.Ref `json:"-"`
	question Question
}

// Totals are what follows the rows.
type Totals struct {
	// Summary counts the items.
	Summary
	LeftOut map[Omission]int `json:"leftOut"`
	// Exposure counts the clusters for a fix, before any is left out for not being ready.
	Exposure map[Exposure]int `json:"exposure,omitempty"`
	// Uncovered has the values of the labels to cover that no ready cluster has, as KEY=VALUE.
	Uncovered []string `json:"uncovered,omitempty"`
}

// Survey answers for the clusters. Those that are abandoned are never among the ready ones that it keeps.
func (q Question) Survey(clusters []inventory.Cluster, abandoned func(index int) bool) Survey {
	s := Survey{question: q, Totals: Totals{LeftOut: map[Omission]int{}}}
	if q.AtLeast.IsSet() {
		s.Exposure = map[Exposure]int{Fixed: 0, NodesBehind: 0, CanGoNow: 0, HeldBack: 0, NoDirectPath: 0, NotCurrent: 0}
	}
	var concerned []Item
	for i, c := range clusters {
		item, omission := q.place(c)
		if omission == "" && item.Exposure != Fixed || omission == UnknownVersion {
			concerned = append(concerned, item)
		}
		switch {
		case omission == UnknownVersion:
			s.Unplaced = append(s.Unplaced, c.Ref)
		case omission != "" || !q.OnlyReady:
		case abandoned(i):
			omission, item.Exposure = NoAgent, ""
		case item.Exposure == Fixed:
		case item.Ready != readiness.Ready:
			omission = NotReady
		case item.FirstHop && q.To.release != "":
			// Such a list is handed to whatever asks for that very release.
			omission = NeedsFirstHop
		}
		if item.Exposure != "" {
			s.Exposure[item.Exposure]++
		}
		if omission != "" {
			s.LeftOut[omission]++
		} else if item.Exposure != Fixed {
			s.Items = append(s.Items, item)
		}
	}
	if ready := len(s.Items); len(q.Cover) > 0 {
		if s.Items, s.Uncovered = cover(s.Items, concerned, q.Cover); len(s.Items) < ready {
			s.LeftOut[NotNeeded] = ready - len(s.Items)
		}
	}
	s.Summary = Summarize(s.Items)
	return s
}

// place answers for a cluster, or says why the question is not about it.
func (q Question) place(c inventory.Cluster) (Item, Omission) {
	version := versionOf(c)
	running, known := release.MinorOf(version)
	hop, twoAway := q.To.FirstHop(version)
	switch {
	case q.AtLeast.IsSet():
		return q.askForFix(c), ""
	case q.To.Concerns(q.Kind, version):
		item := q.Ask(c)
		if channel := channelTo(item, minorOf(q.To.minor)); q.To.IsSet() && q.Kind == readiness.Minor && channel != item.Channel && item.Target == "" {
			item.MoveToChannel = channel
		}
		return item, ""
	case twoAway && q.Kind == readiness.Minor:
		return q.askForHop(c, hop), ""
	case !known:
		return Item{Ref: c.Ref, Meta: c.Meta}, UnknownVersion
	case running.Before(minorOf(q.To.minor)):
		return Item{}, TooFarBehind
	case q.To.release != "" && !release.AtLeast(version, q.To.release):
		return Item{}, NeedsPatch
	}
	return Item{}, AlreadyThere
}

func (s Survey) hasHops() bool {
	return slices.ContainsFunc(s.Items, func(i Item) bool { return i.FirstHop })
}
