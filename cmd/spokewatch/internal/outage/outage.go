// Package outage tells which clusters the loss of a zone hits, and how badly. It uses last known
// facts whatever a cluster's state, since the victims of an outage are the ones that cannot be read.
package outage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Impact is what a cluster is predicted to lose with the zones.
type Impact string

// The impacts.
const (
	LosesQuorum  Impact = "loses-quorum"
	LosesMember  Impact = "loses-member"
	LosesWorkers Impact = "loses-workers"
	// PinnedOnly is a cluster that is pinned to the zone and has no node there. Its volumes may be.
	PinnedOnly Impact = "pinned-only"
)

var worstFirst = []Impact{LosesQuorum, LosesMember, LosesWorkers, PinnedOnly}

// Observation is what a cluster's own nodes tell of the zones.
type Observation string

// The observations.
const (
	Up          Observation = "up"
	Down        Observation = "down"
	PartlyDown  Observation = "partly-down" // Some of several zones are down.
	WasDown     Observation = "was-down"    // It was down when the cluster was last read.
	NotObserved Observation = "unknown"
)

// Assessment is the answer for the loss of one zone, or of several at once.
type Assessment struct {
	// Zone is Zones, joined by commas.
	Zone  string   `json:"zone"`
	Zones []string `json:"zones"`
	// Hit has the worst hit first.
	Hit        []Victim `json:"hit"`
	Unaffected int      `json:"unaffected"`
	// Unknown are the clusters that are not in Hit and may be hit: their zones have never been read, or
	// they are in WithoutZoneID.
	Unknown []inventory.Ref `json:"unknown"`
	// WithoutZoneID are the clusters with a zone that has no id, and may be one that was asked for by its id.
	WithoutZoneID []inventory.Ref `json:"withoutZoneID,omitempty"`
	// KnownZones and KnownZoneIDs are all that the selected clusters have nodes in, which shows up a misspelt Zone.
	KnownZones   []string `json:"knownZones"`
	KnownZoneIDs []string `json:"knownZoneIDs,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	// Groups is set by --group-by.
	Groups []Group `json:"groups,omitempty"`
}

// Victim is a cluster that is hit.
type Victim struct {
	inventory.Ref
	Impact     Impact       `json:"impact"`
	PinnedHere bool         `json:"pinnedHere"`
	State      report.State `json:"state"`
	Topology   string       `json:"topology,omitempty"`
	OtherZones []string     `json:"otherZones,omitempty"`
	// LostZones are this cluster's own names for the zones.
	LostZones []string    `json:"lostZones,omitempty"`
	Observed  Observation `json:"observed"`
	// Workers is how many of its workers are in the zones.
	Workers zone.Share `json:"workers,omitempty"`
	// DeadMembers and WorkersDown tell of the whole cluster, whatever the zone.
	DeadMembers []string `json:"deadMembers,omitempty"`
	WorkersDown bool     `json:"workersDown,omitempty"`
	inventory.Meta
}

// Assess accepts each zone's name or id, as nodes give it or as labels do.
func Assess(zones []string, clusters []inventory.Cluster) Assessment {
	a := Assessment{Zone: strings.Join(zones, ","), Zones: zones, Hit: []Victim{}, Unknown: []inventory.Ref{}}
	asked := make([]string, len(zones))
	for i, name := range zones {
		asked[i] = zone.LabelName(name)
	}
	layouts := make([]layout, len(clusters))
	for i, c := range clusters {
		layouts[i] = layoutOf(c)
	}
	names := atlasOf(layouts)
	for i, c := range clusters {
		victim, inDoubt := victimOf(c, layouts[i], asked), names.mayHaveUnidentified(layouts[i], asked)
		if inDoubt {
			a.WithoutZoneID = append(a.WithoutZoneID, c.Ref)
		}
		switch {
		case victim.Impact != "":
			a.Hit = append(a.Hit, victim)
		case inDoubt, zonesUnread(c, layouts[i]):
			a.Unknown = append(a.Unknown, c.Ref)
		default:
			a.Unaffected++
		}
	}
	slices.SortStableFunc(a.Hit, func(a, b Victim) int { return a.Impact.rank() - b.Impact.rank() })
	a.KnownZones, a.KnownZoneIDs = names.known()
	a.Warnings = names.warnings(asked)
	return a
}

func (i Impact) rank() int { return slices.Index(worstFirst, i) }

// victimOf leaves Impact empty for a cluster that is not hit.
func victimOf(c inventory.Cluster, l layout, asked []string) Victim {
	lost, left := l.split(asked)
	pin := c.Labels[wellknown.LabelPinnedZone]
	v := Victim{
		Ref: c.Ref, Meta: c.Meta, State: c.State, Topology: c.Labels[wellknown.LabelTopology],
		Impact: l.impactOf(lost...), Observed: l.observe(c.State, lost...), Workers: workersIn(lost, left),
		LostZones: namesOf(lost), OtherZones: namesOf(left), DeadMembers: l.health.Dead(), WorkersDown: l.workersDown,
	}
	if v.PinnedHere = slices.Contains(asked, pin) || slices.Contains(v.LostZones, pin); v.PinnedHere {
		v.Impact = cmp.Or(v.Impact, PinnedOnly)
	}
	return v
}

// zonesUnread tells nodes that were never read from nodes that were read and name no zone.
func zonesUnread(c inventory.Cluster, l layout) bool {
	return len(l.zones) == 0 && c.State != report.Current && c.Labels[wellknown.LabelZoneState] != string(zone.Unzoned)
}

// Totals counts victims.
type Totals struct {
	Hit          int `json:"hit"`
	LosesQuorum  int `json:"losesQuorum"`
	LosesMember  int `json:"losesMember"`
	LosesWorkers int `json:"losesWorkers"`
	Pinned       int `json:"pinned"`
	SeeDown      int `json:"seeDown"`
	Unreachable  int `json:"unreachable"`
}

func totalsOf(victims []Victim) (t Totals) {
	for _, v := range victims {
		t.Hit++
		t.LosesQuorum += oneIf(v.Impact == LosesQuorum)
		t.LosesMember += oneIf(v.Impact == LosesMember)
		t.LosesWorkers += oneIf(v.Impact == LosesWorkers)
		t.Pinned += oneIf(v.PinnedHere)
		t.SeeDown += oneIf(v.Observed == Down || v.Observed == PartlyDown)
		t.Unreachable += oneIf(v.State == report.Unreachable)
	}
	return t
}

func oneIf(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// Group counts the victims among the clusters that have one value of a label.
type Group struct {
	Value    string `json:"value"`
	Clusters int    `json:"clusters"`
	Totals
}

// GroupBy has a group for each value of the label among the clusters that were assessed, hit or not.
func (a Assessment) GroupBy(key string, clusters []inventory.Cluster) (groups []Group) {
	victims := map[string][]Victim{}
	for _, v := range a.Hit {
		victims[v.Label(key)] = append(victims[v.Label(key)], v)
	}
	for _, group := range listing.GroupBy(clusters, key) {
		groups = append(groups, Group{group.Value, len(group.Items), totalsOf(victims[group.Value])})
	}
	return groups
}
