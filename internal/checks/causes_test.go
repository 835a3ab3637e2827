package checks_test

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestASpokesTextNeverBecomesPartOfACommand(t *testing.T) {
	facts := troubledBy()
	facts.Gates = []source.Gate{{Key: "ack-4.18-'; reboot; '"}, {Key: "ack-4.18-look"}}
	facts.Operators = []source.Operator{operatorThatIsNot("$(reboot)", "Available"), operatorThatIsNot("dns", "Available")}
	status := newFollower().see(facts)
	for cause, want := range map[readiness.Name]string{
		checks.AdminAck:          `-p '{"data":{"ack-4.18-look":"true"}}'`,
		checks.OperatorUnhealthy: "oc describe clusteroperator dns",
	} {
		if got := status.Cause(cause).Advice; !strings.Contains(got, want) || strings.Contains(got, "reboot") {
			t.Errorf("%s: %s", cause, got)
		}
	}
}

func TestEtcdNeedsAsManyMembersAsItsTopology(t *testing.T) {
	for topology, needed := range map[configv1.TopologyMode]int{
		configv1.HighlyAvailableTopologyMode: 3, configv1.HighlyAvailableArbiterMode: 3, "NotKnownYet": 3,
		configv1.DualReplicaTopologyMode: 2, configv1.SingleReplicaTopologyMode: 1, configv1.ExternalTopologyMode: 0,
	} {
		for members := 1; members <= 5; members++ {
			facts, want := troubledBy(), "true true"
			facts.Topology, facts.Etcd = topology, quorum.Operator{Members: members, Healthy: members}
			if members < needed {
				want = "false false EtcdUnhealthy"
			}
			if got := verdictsAndCauses(newFollower().see(facts)); got != want {
				t.Errorf("%s with %d members: got %q, want %q", topology, members, got, want)
			}
		}
	}
}

func TestAMissingMemberIsNotForgottenWhileTheTopologyIsUnread(t *testing.T) {
	f, facts := newFollower(), troubledBy()
	facts.Etcd, f.settings.Resync = quorum.Operator{Members: 2, Healthy: 2}, true
	f.see(facts)
	facts.Topology = ""
	if got := verdictsAndCauses(f.see(facts, source.Infrastructure)); got != "false false EtcdUnhealthy" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAnAPIThatTheNextMinorRemovesCounts(t *testing.T) {
	for _, test := range []struct {
		running             release.Minor
		kubernetes, removed int
		want                bool
	}{{release.Minor{X: 4, Y: 18}, 31, 32, true}, {release.Minor{X: 4, Y: 18}, 31, 33, false}, {release.Minor{X: 5}, 36, 37, true}, {release.Minor{X: 5}, 36, 36, false}} {
		facts := troubledBy(checks.RemovedAPIs)
		facts.Version.Running, facts.APIs.Kubernetes, facts.APIs.Called[0].RemovedIn.Y = test.running, release.Minor{X: 1, Y: test.kubernetes}, test.removed
		if got := newFollower().see(facts).Cause(checks.RemovedAPIs) != nil; got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestTheUpdateStateGoesByKeptCausesWhileThePoolsAreUnchecked(t *testing.T) {
	type causes = []readiness.Name
	const updating, rolling, degraded = checks.Updating, checks.PoolUpdating, checks.PoolDegraded
	for name, test := range map[string]struct {
		before        []causes
		labelled, now causes
		want          readiness.UpdateState
	}{
		"the report is lost while nodes roll":    {labelled: causes{rolling}, want: readiness.NodesRolling},
		"the report is lost in a stall":          {labelled: causes{rolling, degraded}, want: readiness.Stalled},
		"the report is lost with no update":      {labelled: causes{degraded}, want: readiness.Idle},
		"an update begins over a degraded pool":  {before: []causes{{degraded}}, now: causes{updating}, want: readiness.Stalled},
		"the pool was seen to finish":            {before: []causes{{rolling}, nil}, want: readiness.Idle},
		"the pool was seen to recover in a roll": {before: []causes{{rolling, degraded}, {rolling}}, want: readiness.NodesRolling},
	} {
		f, labels := newFollower(), map[string]string{}
		for _, held := range test.before {
			f.see(troubledBy(held...))
		}
		for _, cause := range test.labelled {
			labels[wellknown.CauseLabelPrefix+string(cause)] = string(readiness.Act)
		}
		// The second process has the first one's report behind it.
		for range 2 {
			f.restart(labels)
			if got := f.see(troubledBy(test.now...), source.Pools).UpdateState; got != test.want {
				t.Errorf("%s: got %s, want %s", name, got, test.want)
			}
		}
	}
}

func TestACauseStaysForAsLongAsItsSourceIsUnchecked(t *testing.T) {
	for cause, rule := range rules {
		f := newFollower()
		f.see(troubledBy(cause))
		for _, f.settings.Resync = range []bool{false, true} {
			if f.now = f.now.Add(time.Hour); f.see(troubledBy(), rule.source).Cause(cause) == nil {
				t.Errorf("%s has gone", cause)
			}
			f.restart(nil)
		}
	}
}
