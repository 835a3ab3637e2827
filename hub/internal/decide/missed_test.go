package decide

import (
	"maps"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func having(missed, seen Observation) Observation {
	seen.Missed = []observe.Snapshot{missed.Snapshot.Snapshot}
	return seen
}

var dropped = trouble(report.Unreachable, "ConnectionLost", tentative)

func TestAMissedBlockStopsAReopeningThatWaitsToBeWritten(t *testing.T) {
	broken := reading(blocked("Broken", ""))
	s := newScene(t).see(broken)
	labels, annotations := maps.Clone(s.labels), maps.Clone(s.annotations)
	s.see(reading()).expect("upgradeable=true")
	s.labels, s.annotations = labels, annotations
	s.see(having(broken, dropped)).expect("state=unreachable")
}

func TestAMissedBlockClosesAGateThatIsOpenOnlyOnTheManagedCluster(t *testing.T) {
	broken := reading(blocked("Broken", ""))
	seen := having(broken, dropped)
	seen.MirrorLabels = parseLabels("state=current upgradeable=true")
	newScene(t).see(broken).see(seen).expect("state=unreachable")
}

func TestAfterAMissedBlockAVerdictWaitsForEverySource(t *testing.T) {
	s := newScene(t).see(noBudgetBlocks)
	if s.see(having(aBudgetBlocks, noBudgetBlocks)).wrote || s.see(having(noBudgetBlocks, budgetsPending)).wrote {
		t.Errorf("nothing was in doubt, and it wrote %v", s.decision.Change)
	}
	s.see(having(aBudgetBlocks, budgetsPending)).expect("state=current upgrade-ready=unknown upgrade-target=4.19.3")
	s.see(budgetsPending).expect("upgrade-ready=unknown")
	s.see(noBudgetBlocks).expect("upgrade-ready=true")
}

func TestMissedTroubleEndsTheGraceOnlyIfItWouldHaveHadNone(t *testing.T) {
	for name, test := range map[string]struct {
		missed Observation
		want   string
	}{
		"a source is forbidden":   {reading(fromCluster("one"), partial), "state=unreachable"},
		"another cluster answers": {reading(fromCluster("two")), "state=unreachable"},
		"a source times out":      {reading(fromCluster("one"), partial, func(seen *Observation) { seen.Transient = true }), "state=current"},
		"a source is slow":        {reading(partial, func(seen *Observation) { seen.Incomplete = true }), "state=current"},
	} {
		t.Run(name, func(t *testing.T) {
			newScene(t).see(reading(fromCluster("one"))).see(having(test.missed, dropped)).expect(test.want + " pinned-zone=a")
		})
	}
}

func TestAMissedRefusalOfAnOptionalSourceClosesTheVerdicts(t *testing.T) {
	newScene(t).see(noBudgetBlocks).see(having(budgetsForbidden, dropped)).expect("state=unreachable upgrade-ready=unknown")
	newScene(t).see(noBudgetBlocks).see(having(budgetsForbidden, budgetsPending)).expect("state=current upgrade-ready=unknown")
	newScene(t).see(noBudgetBlocks).see(having(budgetsPending, dropped)).expect("state=current upgrade-ready=true")
}

func TestWithoutAReportOnlyAMissedBlockEndsTheGrace(t *testing.T) {
	s := newScene(t).see(noBudgetBlocks)
	delete(s.annotations, wellknown.AnnotationReport)
	s.restart()
	for _, harmless := range []Observation{noBudgetBlocks, budgetsPending} {
		if s.see(having(harmless, dropped)).wrote {
			t.Errorf("a healthy reading was missed, and it wrote %v", s.decision.Change)
		}
	}
	s.see(having(aBudgetBlocks, dropped)).expect("state=unreachable upgrade-ready=unknown")
}

func TestAMissedBlockClosesTheManagedClusterOfAClusterRestoredWithNoLabels(t *testing.T) {
	const open = "state=current upgradeable=true"
	redialling := having(reading(blocked("Broken", "")), Observation{})
	redialling.MirrorLabels = parseLabels(open)
	s := newScene(t).see(redialling)
	if s.decision == nil {
		t.Fatal("nothing was decided")
	}
	expectLabels(t, s.mirror(parseLabels(open)), "state=stale upgradeable=true")
}

func TestABlockThatCannotBeUsedYetEndsTheGrace(t *testing.T) {
	slow := func(seen *Observation) {
		seen.Tentative, seen.Condition = true, observe.Condition{State: report.Partial, Reason: "SlowSource", Transient: true, Incomplete: true}
	}
	withoutID := func(seen *Observation) { seen.ClusterID, seen.Upgrade = nil, nil }
	onlyTheOperator := func(members, healthy int) func(*Observation) {
		return func(seen *Observation) {
			seen.Etcd, seen.Readiness = nil, &readiness.Facts{Etcd: &etcd.Operator{Members: members, Healthy: healthy}}
		}
	}
	for name, test := range map[string]struct {
		seen Observation
		want string
	}{
		"a dead member, and no cluster id":   {reading(slow, withoutID, withHealthyMembers(2)), "state=partial"},
		"healthy members, and no cluster id": {reading(slow, withoutID), "state=current"},
		"a dead member, and no strategy":     {reading(slow, fromCluster("one"), onlyTheOperator(3, 2)), "state=partial"},
		"no count, and no strategy":          {reading(slow, fromCluster("one"), onlyTheOperator(0, 0)), "state=partial"},
		"healthy members, and no strategy":   {reading(slow, fromCluster("one"), onlyTheOperator(3, 3)), "state=current"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).see(reading(fromCluster("one")))
			labels, annotations := maps.Clone(s.labels), maps.Clone(s.annotations)
			s.see(test.seen).expect(test.want + " etcd-safe-to-scale=true")

			s.labels, s.annotations = labels, annotations
			s.restart()
			s.see(test.seen).expect(test.want + " etcd-safe-to-scale=true")
		})
	}

	singleNode := reading(func(seen *Observation) {
		seen.Etcd = new(etcd.Decide(etcd.Cluster{Topology: configv1.SingleReplicaTopologyMode, Operator: etcd.Operator{Members: 1, Healthy: 1}}))
	})
	newScene(t).see(singleNode).see(reading(slow, onlyTheOperator(1, 1))).expect("state=current etcd-safe-to-scale=true")
	newScene(t).see(reading()).see(having(reading(slow, onlyTheOperator(3, 2)), dropped)).expect("state=unreachable")
}
