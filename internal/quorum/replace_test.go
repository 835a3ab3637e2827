package quorum

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
)

func TestMain(m *testing.M) { seeded.Main(m) }

const (
	yes, no, unknown = readiness.Ready, readiness.NotReady, readiness.Unknown
	ha, twoNode      = configv1.HighlyAvailableTopologyMode, configv1.DualReplicaTopologyMode
)

// healthy has every source read, and nodes m0, m1 and so on.
func healthy(topology configv1.TopologyMode, members int) ReplaceFacts {
	facts := ReplaceFacts{Nodes: &zoning.Cluster{Topology: topology}, Health: &Health{}, Updating: new(false), PoolRolling: new(false)}
	for i := range members {
		facts.Nodes.Groups = append(facts.Nodes.Groups, zoning.Group{Count: 1, NodeState: zoning.NodeState{Node: zoning.Node{Etcd: true}, Name: fmt.Sprint("m", i), Ready: true}})
	}
	facts.count(members, members)
	return facts
}

func (f *ReplaceFacts) count(healthy, total int) {
	f.Etcd = Decide(Cluster{Topology: f.Nodes.Topology, Operator: Operator{Members: total, Healthy: healthy}})
}

func (f *ReplaceFacts) stopNode(i int) { f.Nodes.Groups[i].Ready = false }

func (f *ReplaceFacts) deleteNode(i int) { f.Nodes.Groups = slices.Delete(f.Nodes.Groups, i, i+1) }

func (f *ReplaceFacts) stopMember(i int) {
	f.Health.Unhealthy = append(f.Health.Unhealthy, fmt.Sprint("m", i))
	f.count(f.Etcd.Members.Healthy-1, f.Etcd.Members.Total)
}

func TestVerdictsForAnyNodeAndForTheFirst(t *testing.T) {
	for name, test := range map[string]struct {
		topology   configv1.TopologyMode
		members    int
		change     func(*ReplaceFacts)
		any, first readiness.Verdict
		why        string
	}{
		"healthy":                   {ha, 3, func(*ReplaceFacts) {}, yes, yes, "Any one"},
		"single node":               {configv1.SingleReplicaTopologyMode, 1, func(*ReplaceFacts) {}, no, no, "destroys"},
		"single node, no topology":  {"", 1, func(*ReplaceFacts) {}, no, no, "destroys"},
		"hosted, with master roles": {configv1.ExternalTopologyMode, 3, func(*ReplaceFacts) {}, no, no, "hosted"},
		"two nodes":                 {twoNode, 2, func(*ReplaceFacts) {}, yes, yes, "Any one"},
		"broken fencing":            {twoNode, 2, func(f *ReplaceFacts) { f.Health.FencingDegraded = true }, no, no, "fencing"},
		"one of two is dead":        {twoNode, 2, func(f *ReplaceFacts) { f.stopNode(0); f.stopMember(0) }, no, no, "no majority"},
		"only the node is down":     {ha, 3, func(f *ReplaceFacts) { f.stopNode(0) }, no, yes, "the one member"},
		"only the member is down":   {ha, 3, func(f *ReplaceFacts) { f.stopMember(0) }, no, yes, "the one member"},
		"its Node is deleted":       {ha, 3, func(f *ReplaceFacts) { f.deleteNode(0); f.stopMember(0) }, no, yes, "the one member"},
		"its member is removed":     {ha, 3, func(f *ReplaceFacts) { f.stopNode(0); f.count(2, 2) }, no, unknown, "2 members on 3 nodes"},
		"one of two, and a spare":   {ha, 3, func(f *ReplaceFacts) { f.count(2, 2); f.stopNode(0); f.stopMember(0) }, no, no, "no majority"},
		"one of three, and a spare": {ha, 4, func(f *ReplaceFacts) { f.count(3, 3); f.stopNode(0) }, no, yes, "the one member"},
		"named, and a spare":        {ha, 4, func(f *ReplaceFacts) { f.count(3, 3); f.stopNode(0); f.stopMember(0) }, no, yes, "the one member"},
		"unnamed, and a spare":      {ha, 4, func(f *ReplaceFacts) { f.count(2, 3); f.stopNode(0) }, no, unknown, "3 members on 4 nodes"},
		"another is dead":           {ha, 3, func(f *ReplaceFacts) { f.stopNode(1); f.stopMember(1) }, no, no, "Not Ready: m1"},
		"another's member is down":  {ha, 3, func(f *ReplaceFacts) { f.stopNode(0); f.stopMember(1) }, no, no, "m0, m1"},
		"another's Node is deleted": {ha, 5, func(f *ReplaceFacts) { f.stopNode(0); f.deleteNode(1) }, no, no, "has no node"},
		"two unnamed are down":      {ha, 5, func(f *ReplaceFacts) { f.stopNode(0); f.count(3, 5) }, no, no, "3 of 5"},
		"five can spare a member":   {ha, 5, func(f *ReplaceFacts) { f.stopMember(0) }, yes, yes, "spare it"},
		"the counts lag":            {ha, 3, func(f *ReplaceFacts) { f.Health.Unhealthy = []string{"m1"} }, no, no, "Unhealthy: m1"},
		"the counts are frozen":     {ha, 3, func(f *ReplaceFacts) { f.Health.CountsFrozen = true }, unknown, unknown, "counts"},
		"dead, with frozen counts":  {ha, 3, func(f *ReplaceFacts) { f.stopNode(0); f.Health.CountsFrozen = true }, no, unknown, "no fresh count"},
		"updating":                  {ha, 3, func(f *ReplaceFacts) { *f.Updating = true }, no, no, "update"},
		"dead during an update":     {ha, 3, func(f *ReplaceFacts) { *f.Updating = true; f.stopNode(0) }, no, yes, "rebooting"},
		"the pool is rolling":       {ha, 3, func(f *ReplaceFacts) { *f.PoolRolling = true }, no, no, "MachineConfigPool"},
		"pools are forbidden":       {ha, 3, func(f *ReplaceFacts) { f.PoolRolling, f.PoolsUnchecked = nil, true }, unknown, unknown, "cannot be read"},
		"pools cannot be watched":   {ha, 3, func(f *ReplaceFacts) { f.PoolsUnchecked = true }, unknown, unknown, "cannot be read"},
	} {
		facts := healthy(test.topology, test.members)
		test.change(&facts)
		// What was true before must make no difference.
		for _, last := range []*replace.Status{nil, Replace(nil, healthy(ha, 3))} {
			status := Replace(last, facts)
			if first, why := ReplaceNode(status, "m0", facts.Etcd); status.Ready != test.any || first != test.first || !strings.Contains(why, test.why) {
				t.Errorf("%s: got %s, and for m0 %s (%s); want %s, and %s (%s)", name, status.Ready, first, why, test.any, test.first, test.why)
			}
		}
	}
}

func TestANodeWithoutEtcdIsNeverApproved(t *testing.T) {
	facts := healthy(ha, 3)
	if verdict, why := ReplaceNode(Replace(nil, facts), "worker", facts.Etcd); verdict != no || !strings.Contains(why, "m0, m1, m2") {
		t.Errorf("got %s: %s", verdict, why)
	}
}

func TestBadNewsFromOneSourceClosesTheVerdictWhileTheOthersAreSilent(t *testing.T) {
	sick := healthy(ha, 3)
	sick.stopNode(0)
	for _, facts := range []ReplaceFacts{
		{Nodes: sick.Nodes},
		{Health: &Health{Unhealthy: []string{"m2"}}},
		{Updating: new(true)},
		{PoolRolling: new(true)},
	} {
		facts.Etcd = sick.Etcd
		if got := Replace(Replace(nil, healthy(ha, 3)), facts); got.Ready != no {
			t.Errorf("%+v gives %+v", facts, got)
		}
	}
}

func TestAnApprovedNodeLeavesAMajority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := rapid.IntRange(3, 7).Draw(t, "members")
		facts, alive := healthy(ha, members), map[string]bool{}
		for i := members - 1; i >= 0; i-- {
			// The nodes and the operator notice a death in either order.
			switch rapid.IntRange(0, 9).Draw(t, "fate") {
			case 5:
				facts.stopNode(i)
			case 6:
				facts.stopMember(i)
			case 7:
				facts.stopNode(i)
				facts.stopMember(i)
			case 8:
				facts.deleteNode(i)
			case 9:
				facts.deleteNode(i)
				facts.stopMember(i)
			default:
				alive[fmt.Sprint("m", i)] = true
			}
		}
		status := Replace(Replace(nil, healthy(ha, members)), facts)
		for i := range members {
			name, left := fmt.Sprint("m", i), len(alive)
			if alive[name] {
				left--
			}
			if verdict, why := ReplaceNode(status, name, facts.Etcd); (verdict == yes || status.Ready == yes) && left <= members/2 {
				t.Fatalf("taking out %s leaves %d of %d: %s", name, left, members, why)
			}
		}
	})
}

func TestNodesWithoutAMemberMakeNoMajority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := rapid.IntRange(2, 5).Draw(t, "members")
		nodes := members + rapid.IntRange(1, 2).Draw(t, "spare")
		facts, alive := healthy(ha, nodes), map[string]bool{}
		facts.count(members, members)
		for i := range nodes {
			nodeDown, memberDown := rapid.IntRange(0, 3).Draw(t, "node") == 3, rapid.IntRange(0, 5).Draw(t, "member") == 5
			if nodeDown {
				facts.stopNode(i)
			}
			if i < members && memberDown {
				facts.stopMember(i)
			}
			if i < members && !nodeDown && !memberDown {
				alive[fmt.Sprint("m", i)] = true
			}
		}
		status := Replace(nil, facts)
		for i := range nodes {
			name, left := fmt.Sprint("m", i), len(alive)
			if alive[name] {
				left--
			}
			verdict, why := ReplaceNode(status, name, facts.Etcd)
			kept := Keeps(status, facts.Etcd.Members, func(n replace.Node) bool { return n.Name == name })
			if (verdict == yes || kept) && left <= members/2 {
				t.Fatalf("taking out %s leaves %d of %d, yet quorum is kept: %t, and the verdict is %s: %s", name, left, members, kept, verdict, why)
			}
		}
	})
}
