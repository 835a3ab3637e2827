package outage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// layout is what is last known of one cluster's zones. The labels say which zones there are, and the
// report adds the rest, so a missing report costs detail and never a victim.
type layout struct {
	// zones have their names and ids as labels spell them. Only the report pairs a name with an id, so
	// without it a zone is here twice: once with no ID, and once with no Name.
	zones     []zone.Zone
	etcdNodes int
	platform  configv1.PlatformType
	// workersDown is true if no worker is Ready.
	workersDown bool
	// These two are nil if the report lacks them.
	members *etcd.Members
	health  *replace.Status
}

func layoutOf(c inventory.Cluster) layout {
	r := cmp.Or(c.Report, &report.Report{})
	reported := cmp.Or(r.Zones, &zone.Status{})
	l := layout{platform: reported.Platform, workersDown: reported.WorkersDown, members: cmp.Or(r.Etcd, &etcd.Status{}).Members, health: r.Replace}
	details, paired := map[string]zone.Zone{}, map[string]bool{}
	for _, z := range reported.Zones {
		details[zone.LabelName(z.Name)] = z
	}
	keys := slices.Sorted(maps.Keys(c.Labels))
	for _, key := range keys {
		name, isZone := strings.CutPrefix(key, wellknown.ZoneLabelPrefix)
		if !isZone {
			continue
		}
		z := labelledZone(c.Labels[key], details[name])
		z.Name, z.Down = name, z.Down || name == c.Labels[wellknown.LabelZoneDown]
		l.zones, l.etcdNodes, paired[z.ID] = append(l.zones, z), l.etcdNodes+z.EtcdNodes, true
	}
	for _, key := range keys {
		if id, isID := strings.CutPrefix(key, wellknown.ZoneIDLabelPrefix); isID && !paired[id] {
			l.zones = append(l.zones, labelledZone(c.Labels[key], zone.Zone{ID: id}))
		}
	}
	// The report also counts the etcd nodes that name no zone.
	l.etcdNodes = max(l.etcdNodes, reported.EtcdNodes)
	return l
}

// labelledZone takes a zone with an etcd role to have one etcd node, unless the report counts more.
func labelledZone(role string, z zone.Zone) zone.Zone {
	if z.Role = zone.Role(role); z.Role == zone.Quorum || z.Role == zone.ControlPlane {
		z.EtcdNodes = max(z.EtcdNodes, 1)
	}
	if z.ID != "" {
		z.ID = zone.LabelName(z.ID)
	}
	return z
}

// split parts the zones into those that have one of these names or ids, and the others.
func (l layout) split(asked []string) (lost, left []zone.Zone) {
	for _, z := range l.zones {
		if slices.Contains(asked, z.Name) || slices.Contains(asked, z.ID) {
			lost = append(lost, z)
		} else {
			left = append(left, z)
		}
	}
	return lost, left
}

// impactOf is what losing these zones at once would cost. It is empty for no zones.
func (l layout) impactOf(lost ...zone.Zone) Impact {
	has := func(role zone.Role) bool {
		return slices.ContainsFunc(lost, func(z zone.Zone) bool { return z.Role == role })
	}
	switch {
	case has(zone.Quorum), has(zone.ControlPlane) && !l.keepsQuorum(lost):
		return LosesQuorum
	case has(zone.ControlPlane):
		return LosesMember
	case has(zone.Workers):
		return LosesWorkers
	}
	return ""
}

func (l layout) keepsQuorum(lost []zone.Zone) bool {
	names := namesOf(lost)
	if l.health != nil && len(l.health.Nodes) > 0 && len(names) == len(lost) {
		return quorum.Keeps(l.health, l.members, func(n replace.Node) bool {
			return n.Zone != "" && slices.Contains(names, zone.LabelName(n.Zone))
		})
	}
	// The members of a zone that is down are dead. Nothing says where any other dead member is, so it
	// is taken to be in a zone that is left.
	down, upAndLost := 0, 0
	for _, z := range l.zones {
		down += z.EtcdNodes * oneIf(z.Down)
	}
	for _, z := range lost {
		upAndLost += z.EtcdNodes * oneIf(!z.Down)
	}
	total, alive := l.etcdNodes, l.etcdNodes-down
	if l.members != nil {
		total, alive = l.members.Total, min(alive, l.members.Healthy)
	}
	return alive-upAndLost > total/2
}

// FatalZones names the zones whose loss would cost a cluster its quorum, given the members that are dead already.
func FatalZones(c inventory.Cluster) []string {
	l := layoutOf(c)
	return namesOf(slices.DeleteFunc(slices.Clone(l.zones), func(z zone.Zone) bool { return l.impactOf(z) != LosesQuorum }))
}

func namesOf(zones []zone.Zone) (names []string) {
	for _, z := range zones {
		if z.Name != "" {
			names = append(names, z.Name)
		}
	}
	return names
}

// observe says what the cluster itself tells of these zones.
func (l layout) observe(state report.State, zones ...zone.Zone) Observation {
	down := len(slices.DeleteFunc(slices.Clone(zones), func(z zone.Zone) bool { return !z.Down }))
	switch read := state == report.Current || state == report.Partial; {
	case down > 0 && !read:
		return WasDown
	case down > 0 && down == len(zones):
		return Down
	case down > 0:
		return PartlyDown
	case state != report.Current, l.health == nil, len(zones) == 0:
		// A report without the health of the nodes is from an agent that does not look at it.
		return NotObserved
	}
	return Up
}

// workersIn adds up the shares of the lost zones. A report has no counts, so the sum of several is rough.
func workersIn(lost, left []zone.Zone) zone.Share {
	shares := func(zones []zone.Zone) (all []zone.Share) {
		for _, z := range zones {
			if z.Workers != "" {
				all = append(all, z.Workers)
			}
		}
		return all
	}
	switch gone, kept := shares(lost), shares(left); {
	case len(gone) == 0:
		return ""
	case len(gone) == 1:
		return gone[0]
	case len(kept) == 0:
		return zone.AllWorkers
	case slices.Contains(gone, zone.MostWorkers), len(gone) > len(kept) && !slices.Contains(kept, zone.MostWorkers):
		return zone.MostWorkers
	}
	return zone.SomeWorkers
}
