package zoning

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func workersIn(zone string, count int, state NodeState) Group {
	state.Zone, state.Worker = zone, true
	return Group{state, count}
}

func observed(last *zone.Status, groups ...Group) *zone.Status {
	cluster := Cluster{Topology: configv1.HighlyAvailableTopologyMode, Groups: groups}
	for _, group := range groups {
		cluster.Nodes = append(cluster.Nodes, group.Node)
	}
	return new(Decide(cluster, Record{Last: last}))
}

func TestAZoneIsDownWhenNoUncordonedNodeIsReady(t *testing.T) {
	ready, dead, joining := NodeState{Ready: true}, NodeState{}, NodeState{Joining: true}
	rebooting, draining := NodeState{Cordoned: true}, NodeState{Ready: true, Cordoned: true}
	for name, test := range map[string]struct {
		nodes         []NodeState
		begins, lasts bool
	}{
		"all dead":                      {[]NodeState{dead, dead}, true, true},
		"one is Ready":                  {[]NodeState{dead, ready}, false, false},
		"its only node reboots":         {[]NodeState{rebooting}, false, false},
		"only a cordoned node is Ready": {[]NodeState{dead, draining}, true, true},
		"its only node is joining":      {[]NodeState{joining}, false, true},
		"one is dead and one joining":   {[]NodeState{dead, joining}, true, true},
	} {
		groups := []Group{workersIn("a", 1, ready)}
		for _, node := range test.nodes {
			groups = append(groups, workersIn("b", 1, node))
		}
		for last, want := range map[*zone.Status]bool{nil: test.begins, observed(nil, workersIn("b", 1, dead)): test.lasts} {
			if got := observed(last, groups...).Labels()[wellknown.LabelZoneDown]; (got == "b") != want || got == "a" {
				t.Errorf("%s, after an outage %t: the label is %q", name, last != nil, got)
			}
		}
	}
	status := observed(nil, workersIn("c", 1, dead), workersIn("b", 1, dead), workersIn("", 1, dead))
	if status.Down != "b" || len(status.DownZones()) != 2 || !status.WorkersDown {
		t.Errorf("with every node dead: %+v", status)
	}
}

func TestAnIDNeedsOneNodeAndOutlivesIt(t *testing.T) {
	var status *zone.Status
	for i, step := range []struct {
		nodes []NodeState
		want  string
	}{
		{[]NodeState{{Ready: true}, {Ready: true, ZoneID: "az1"}}, "workers"},
		{[]NodeState{{Ready: true}}, "workers"},
		{[]NodeState{{}, {ZoneID: "az1"}}, "workers"},
		{[]NodeState{{}}, "workers"},
		{[]NodeState{{Cordoned: true}}, "workers"},
		{[]NodeState{{Ready: true}}, "workers"},
		{[]NodeState{{Ready: true, ZoneID: "az2"}}, ""},
	} {
		var groups []Group
		for _, node := range step.nodes {
			groups = append(groups, workersIn("a", 1, node))
		}
		status = observed(status, groups...)
		if got := status.Labels()[wellknown.ZoneIDLabelPrefix+"az1"]; got != step.want {
			t.Errorf("step %d: the id's label is %q, want %q", i, got, step.want)
		}
	}
}

func TestSharesOfWorkersHoldStillAroundAHalf(t *testing.T) {
	var status *zone.Status
	var got []zone.Share
	for _, here := range []int{3, 4, 3, 5, 6, 4, 3} {
		status = observed(status, workersIn("a", here, NodeState{Ready: true}), workersIn("b", 3, NodeState{Ready: true}))
		got = append(got, status.Zones[0].Workers)
	}
	got = append(got, observed(status, workersIn("a", 1, NodeState{Ready: true})).Zones[0].Workers)
	if diff := cmp.Diff([]zone.Share{"some", "some", "some", "some", "most", "most", "some", "all"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
