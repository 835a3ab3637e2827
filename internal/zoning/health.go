package zoning

import (
	"cmp"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

const (
	// AWS gives a physical zone a different name in each account, and this same id in all of them.
	zoneIDLabel     = "topology.k8s.aws/zone-id"
	workerRoleLabel = "node-role.kubernetes.io/worker"
)

// NodeState is a node's place in the layout, and how it is doing.
type NodeState struct {
	Node
	// Name is set only for an etcd node, so that workers which are alike are equal.
	Name string
	// ZoneID is empty for a node that does not carry its zone's physical id.
	ZoneID string
	// Worker is true for any node but an etcd node without the worker role.
	Worker          bool
	Ready, Cordoned bool
	// Joining is true for a node that is starting for the first time, and so has never been Ready.
	Joining bool
}

// StateOf reads a node's name and labels. The caller fills in how it is doing.
func StateOf(name string, labels map[string]string) NodeState {
	state := NodeState{Node: NodeOf(labels), ZoneID: text.Name(labels[zoneIDLabel]), Worker: true}
	if state.Etcd {
		state.Name = text.Name(name)
		_, state.Worker = labels[workerRoleLabel]
	}
	return state
}

// Group is a number of nodes that are alike.
type Group struct {
	NodeState
	Count int
}

// pulse tells whether a set of nodes is down. A cordoned node says nothing either way, since it
// may be rebooting or leaving on purpose.
type pulse struct{ ready, failed, joining bool }

func (p *pulse) add(node NodeState) {
	switch {
	case node.Cordoned:
	case node.Ready:
		p.ready = true
	case node.Joining:
		p.joining = true
	default:
		p.failed = true
	}
}

// down lets a joining node neither begin an outage, since the first node of an empty zone is not
// Ready for a while, nor end one, since it may be the replacement of a dead node.
func (p pulse) down(wasDown bool) bool { return !p.ready && (p.failed || p.joining && wasDown) }

// tally sums up the nodes of one zone.
type tally struct {
	pulse
	id      string
	workers int
}

// observe adds to the layout what the nodes' states tell. last may be nil.
func (s *draft) observe(groups []Group, last *zone.Status) {
	if last == nil {
		last = &zone.Status{}
	}
	tallies := map[string]tally{}
	var workers tally
	for _, group := range groups {
		t := tallies[group.Zone]
		t.add(group.NodeState)
		if group.ZoneID != "" && (t.id == "" || group.ZoneID < t.id) {
			t.id = group.ZoneID
		}
		if group.Worker || s.Topology == configv1.ExternalTopologyMode {
			t.workers += group.Count
			workers.workers += group.Count
			workers.add(group.NodeState)
		}
		tallies[group.Zone] = t
	}
	s.WorkersDown = workers.down(last.WorkersDown)
	for i := range s.Zones {
		entry := &s.Zones[i]
		var was zone.Zone
		if j := slices.IndexFunc(last.Zones, func(z zone.Zone) bool { return z.Name == entry.Name }); j >= 0 {
			was = last.Zones[j]
		}
		t := tallies[entry.Name]
		entry.ID, entry.Down, entry.Workers = t.id, t.down(was.Down), shareOf(t.workers, workers.workers, was.Workers)
		if entry.Down {
			s.Down = cmp.Or(s.Down, zone.LabelName(entry.Name))
		}
		if entry.ID == "" {
			// A name keeps its id within a cluster, so the id outlives the nodes that carried it.
			entry.ID = text.Name(was.ID)
		}
	}
}

// shareOf lets some become most only at two thirds, so that autoscaling around a half causes no writes.
func shareOf(here, all int, was zone.Share) zone.Share {
	switch {
	case here == 0:
		return ""
	case here == all:
		return zone.AllWorkers
	case 2*here <= all, was == zone.SomeWorkers && 3*here < 2*all:
		return zone.SomeWorkers
	}
	return zone.MostWorkers
}
