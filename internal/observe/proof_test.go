package observe

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	configv1 "github.com/openshift/api/config/v1"
)

func TestAHealthyClusterIsProvenAgainAndAgainWithoutASnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		for range 3600 {
			if age := session.ageOfProof(); age > probeInterval {
				t.Fatalf("the proof is %s old", age)
			}
			time.Sleep(time.Second)
		}
		if probes := f.readsOf(infrastructures); session.published() != 1 || probes > 160 {
			t.Errorf("%d snapshots and %d probes in an hour", session.published(), probes)
		}
	})
}

func TestDeadEtcdEndsTheSessionBehindOpenWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(everything, stall)
		got := session.after(time.Minute)
		if expect(t, got, "unreachable ConnectionLost"); session.published() != 1 || session.ageOfProof() != time.Minute {
			t.Errorf("%d snapshots, and a proof that is %s old", session.published(), session.ageOfProof())
		}
	})
}

func TestThereIsNoProofWhileARequiredSourceIsNotFollowed(t *testing.T) {
	for name, fault := range map[string]fault{
		"its list fails":  status(http.StatusInternalServerError),
		"its watch fails": onWatch(status(http.StatusForbidden)),
		"its watch hangs": onWatch(stall),
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeSpoke()
			session := f.follow(t)
			f.fail(nodes, fault)
			if session.after(5 * time.Minute); session.ageOfProof() != 5*time.Minute {
				t.Errorf("%s: the proof is only %s old", name, session.ageOfProof())
			}
		})
	}
}

func TestAChangeThatASilentWatchWithholdsArrivesWithinThreeMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.mu.Lock()
		delete(f.watches, versions)
		f.mu.Unlock()
		f.put(versions, clusterVersion("Withheld"))
		if before, after := session.after(time.Minute), session.after(70*time.Second); before.Upgrade.Reason != "" || after.Upgrade.Reason != "Withheld" {
			t.Errorf("the reason was %q and then %q", before.Upgrade.Reason, after.Upgrade.Reason)
		}
	})
}

func TestASnapshotNamesItsClusterAndItsPendingSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.put(versions, clusterVersion("Degraded"))
		f.fail(clusterOps, stall)
		session := f.follow(t)
		if got := session.after(firstSnapshotPatience); !got.Pending || got.ClusterID == nil || *got.ClusterID != "the-id" {
			t.Errorf("at first: %+v", got)
		}
		f.fail(versions, status(http.StatusForbidden))
		if got := session.after(10 * time.Second); got.Pending || got.ClusterID == nil {
			t.Errorf("later: %+v", got)
		}
	})
}

func TestAnAnswerThatIsNotTheInfrastructureIsNoProof(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(infrastructures, body(`{"kind":"Status"}`))
		if expect(t, session.after(time.Minute), "partial Garbled upgrade"); session.ageOfProof() != time.Minute {
			t.Errorf("the proof is only %s old", session.ageOfProof())
		}
	})
}

func TestAProbeNoticesANewTopology(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.put(infrastructures, infrastructure(configv1.DualReplicaTopologyMode))
		if got := session.after(probeInterval).Zones.Topology; got != configv1.DualReplicaTopologyMode {
			t.Errorf("the topology is still %s", got)
		}
	})
}
