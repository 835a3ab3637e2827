// Package outage tells which clusters the loss of a zone hits, and how badly. It uses last known
// labels whatever a cluster's state, since the victims of an outage are the ones that cannot be read.
package outage

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Impact is what a cluster loses with the zone.
type Impact string

// The impacts.
const (
	LosesQuorum  Impact = "loses-quorum"
	LosesMember  Impact = "loses-member"
	LosesWorkers Impact = "loses-workers"
	// PinnedOnly is a cluster that is pinned to the zone and has no node there. Its volumes may be.
	PinnedOnly Impact = "pinned-only"
)

var (
	worstFirst = []Impact{LosesQuorum, LosesMember, LosesWorkers, PinnedOnly}
	impactOf   = map[zone.Role]Impact{zone.Quorum: LosesQuorum, zone.ControlPlane: LosesMember, zone.Workers: LosesWorkers}
)

// Assessment is the answer for one zone.
type Assessment struct {
	Zone string `json:"zone"`
	// Hit has the worst hit first.
	Hit        []Victim `json:"hit"`
	Unaffected int      `json:"unaffected"`
	// Unknown are the clusters whose zones have never been read.
	Unknown []inventory.Ref `json:"unknown"`
	// KnownZones are all that the selected clusters have nodes in, which shows up a misspelt Zone.
	KnownZones []string `json:"knownZones"`
}

// Victim is a cluster that is hit.
type Victim struct {
	inventory.Ref
	inventory.Meta
	Impact     Impact       `json:"impact"`
	PinnedHere bool         `json:"pinnedHere"`
	State      report.State `json:"state"`
	Topology   string       `json:"topology,omitempty"`
	OtherZones []string     `json:"otherZones,omitempty"`
}

// Assess accepts the zone's name as nodes give it, or as labels do.
func Assess(name string, clusters []inventory.Cluster) Assessment {
	assessment := Assessment{Zone: name, Hit: []Victim{}, Unknown: []inventory.Ref{}, KnownZones: []string{}}
	// A pin is a zone's name made into a label, just as in the per-zone keys.
	name = zone.Status{Pin: name}.Labels()[wellknown.LabelPinnedZone]
	known := map[string]bool{}
	for _, c := range clusters {
		victim := Victim{
			Ref: c.Ref, Meta: c.Meta, State: c.State, Topology: c.Labels[wellknown.LabelTopology],
			Impact:     impactOf[zone.Role(c.Labels[wellknown.ZoneLabelPrefix+name])],
			PinnedHere: name != "" && c.Labels[wellknown.LabelPinnedZone] == name,
		}
		for key := range c.Labels {
			if other, isZone := strings.CutPrefix(key, wellknown.ZoneLabelPrefix); isZone {
				if known[other] = true; other != name {
					victim.OtherZones = append(victim.OtherZones, other)
				}
			}
		}
		slices.Sort(victim.OtherZones)
		switch {
		case victim.Impact != "" || victim.PinnedHere:
			victim.Impact = cmp.Or(victim.Impact, PinnedOnly)
			assessment.Hit = append(assessment.Hit, victim)
		case len(victim.OtherZones) == 0 && !isUnzoned(c):
			assessment.Unknown = append(assessment.Unknown, c.Ref)
		default:
			assessment.Unaffected++
		}
	}
	slices.SortStableFunc(assessment.Hit, func(a, b Victim) int {
		return slices.Index(worstFirst, a.Impact) - slices.Index(worstFirst, b.Impact)
	})
	assessment.KnownZones = slices.AppendSeq(assessment.KnownZones, maps.Keys(known))
	slices.Sort(assessment.KnownZones)
	return assessment
}

// isUnzoned tells nodes that were read and name no zone from nodes that were never read.
func isUnzoned(c inventory.Cluster) bool {
	return c.State == report.Current || c.Labels[wellknown.LabelZoneState] == string(zone.Unzoned)
}

// Print prints a row for each victim, and the totals.
func (a Assessment) Print(out *terminal.Printer, withNamespace, wide bool) {
	if len(a.Hit) == 0 {
		out.Linef("No cluster is known to have a node or a pin in zone %s. Known zones: %s.", a.Zone, cmp.Or(terminal.Abridge(a.KnownZones, 20), "none"))
	} else {
		a.printVictims(out, withNamespace, wide)
	}
	if len(a.Unknown) > 0 {
		names := make([]string, len(a.Unknown))
		for i, ref := range a.Unknown {
			names[i] = ref.Display(withNamespace)
		}
		limit := 5
		if wide {
			limit = len(names)
		}
		out.Linef("The zones of %s are not known: %s.", terminal.Count(len(names), "cluster"), terminal.Abridge(names, limit))
	}
}

func (a Assessment) printVictims(out *terminal.Printer, withNamespace, wide bool) {
	header := inventory.Header.Cells(withNamespace, "IMPACT", "PINNED-HERE", "STATE")
	if wide {
		header = append(header, "TOPOLOGY", "OTHER-ZONES")
	}
	rows, counts, pinned := make([][]string, len(a.Hit)), map[Impact]int{}, 0
	for i, v := range a.Hit {
		if counts[v.Impact]++; v.PinnedHere {
			pinned++
		}
		rows[i] = v.Cells(withNamespace, string(v.Impact), strconv.FormatBool(v.PinnedHere), string(v.State))
		if wide {
			rows[i] = append(rows[i], v.Topology, strings.Join(v.OtherZones, ","))
		}
	}
	out.Table(header, rows)
	out.Blank()
	out.Linef("By last known facts, losing %s hits %d of %s. Loses quorum: %d. Loses a member: %d. Loses workers: %d. Pinned there: %d.",
		a.Zone, len(a.Hit), terminal.Count(len(a.Hit)+a.Unaffected+len(a.Unknown), "cluster"), counts[LosesQuorum], counts[LosesMember], counts[LosesWorkers], pinned)
}
