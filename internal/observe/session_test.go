package observe

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// summary gives the state, its reason and the families that the snapshot has.
func summary(s Snapshot) string {
	parts := []string{string(s.State), s.Reason}
	for name, present := range map[string]bool{"upgrade": s.Upgrade != nil, "zones": s.Zones != nil, "etcd": s.Etcd != nil} {
		if present {
			parts = append(parts, name)
		}
	}
	slices.Sort(parts[2:])
	return strings.TrimSpace(strings.Join(parts, " "))
}

const healthy = "current AllSourcesRead etcd upgrade zones"

func expect(t *testing.T, snapshot Snapshot, want string) {
	t.Helper()
	if got := summary(snapshot); got != want {
		t.Fatalf("the snapshot is %q, want %q: %s", got, want, snapshot.Message)
	}
}

func TestANewClusterIsOneWholeSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.put(versions, clusterVersion("Degraded"))
		f.put(clusterOps, blockingOperator("storage"))
		session := f.follow(t)
		got := session.after(time.Second)
		expect(t, got, healthy)
		if session.published() != 1 || !got.OperatorsRead || !slices.Equal(got.Upgrade.BlockingOperators, []string{"storage"}) {
			t.Errorf("%d snapshots, the last with %+v", session.published(), got.Upgrade)
		}
	})
}

func TestWatchedSourcesChangeAtOnceAndOthersAtTheRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.put(versions, clusterVersion("Degraded"))
		f.put(etcds, etcdObject("2 of 3 members are available"))
		f.put(nodes, node("worker", "b", "worker"))
		f.put(infrastructures, infrastructure(configv1.DualReplicaTopologyMode))
		got := session.after(0)
		if got.Upgrade.Reason != "Degraded" || got.Etcd.SafeToScale != etcd.NotSafe || len(got.Zones.Nodes) != 4 || got.Etcd.Strategy != etcd.HA {
			t.Errorf("at once: %+v, %+v, %+v", got.Upgrade, got.Etcd, got.Zones)
		}
		f.remove(nodes, "worker")
		if got := session.after(testRefresh); got.Etcd.Strategy != etcd.TwoNode || len(got.Zones.Nodes) != 3 {
			t.Errorf("after the refresh: %+v, %+v", got.Etcd, got.Zones)
		}
	})
}

func TestAHeartbeatIsNoNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.put(nodes, node("master-0", "a", "master"))
		if count := session.published(); count != 1 {
			t.Errorf("%d snapshots, want 1", count)
		}
	})
}

func TestWhatEachFaultLeadsTo(t *testing.T) {
	for _, test := range []struct {
		collection string
		fault      fault
		want       string
		transient  bool
	}{
		{versions, status(403), "partial Forbidden etcd zones", false},
		{versions, stall, "partial Timeout etcd zones", true},
		{versions, body(`{"kind":"List","items":[]}`), "partial NotFound etcd zones", false},
		{versions, onWatch(body("")), "partial WatchBroken etcd upgrade zones", true},
		{versions, onWatch(body(`{"type":"MODIFIED","object":{}}`)), "partial Garbled etcd upgrade zones", false},
		{versions, onWatch(status(403)), "partial Forbidden etcd upgrade zones", false},
		{nodes, status(500), "partial ServerError etcd upgrade", true},
		{nodes, body(`{"kind":"Status"}`), "partial Garbled etcd upgrade", false},
		{nodes, body(`{"kind":"List","items":[{}]}`), "partial Garbled etcd upgrade", false},
		{nodes, body(`{"kind":"List","metadata":{"continue":"for ever"}}`), "partial TooLarge etcd upgrade", false},
		{etcds, status(404), "partial NotFound upgrade zones", false},
		{namespaces, status(403), "partial Forbidden upgrade zones", false},
		{infrastructures, body("{}"), "partial Garbled upgrade", false},
		{clusterOps, status(403), healthy, false},
		{clusterOps, stall, healthy, false},
		{etcds, status(401), "unauthorized Unauthorized", false},
		{everything, status(403), "unauthorized Forbidden", false},
		{everything, status(404), "partial NotFound", false},
		{everything, status(503), "unreachable ServerError", true},
		{everything, stall, "unreachable Timeout", true},
	} {
		t.Run(test.collection+" "+test.want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeSpoke()
				f.put(versions, clusterVersion("Degraded"))
				f.fail(test.collection, test.fault)
				got := f.follow(t).after(15 * time.Second)
				if expect(t, got, test.want); got.Transient != test.transient {
					t.Errorf("transient is %t", got.Transient)
				}
			})
		})
	}
}

func TestAFailingSourceBacksOffAloneAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(etcds, status(500))
		expect(t, session.after(20*time.Second), "partial ServerError upgrade zones")
		// The first read, the one after its watch ended, and retries at 1, 3, 7 and 15 s.
		if failing, other := f.readsOf(etcds), f.readsOf(nodes); failing != 6 || other != 1 {
			t.Errorf("%d reads of Etcd and %d of Nodes, want 6 and 1", failing, other)
		}
		f.fail(etcds, nil)
		expect(t, session.after(16*time.Second), healthy)
	})
}

func TestASlowSourceHoldsUpTheFirstSnapshotForThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.fail(nodes, stall)
		session := f.follow(t)
		expect(t, session.after(2900*time.Millisecond), "")
		got := session.after(100 * time.Millisecond)
		if expect(t, got, "partial SlowSource etcd upgrade"); !got.Incomplete {
			t.Error("the snapshot is not marked incomplete")
		}
	})
}

func TestRevokedCredentialsEndTheSessionBehindOpenWatches(t *testing.T) {
	for code, want := range map[int]string{http.StatusUnauthorized: "unauthorized Unauthorized", http.StatusForbidden: "unreachable ConnectionLost"} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeSpoke()
			session := f.follow(t)
			f.failNewRequests(everything, status(code))
			expect(t, session.after(testRefresh), want)
		})
	}
}

func TestADeletedObjectIsWatchedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.remove(versions, "version")
		expect(t, session.after(0), "partial NotFound etcd zones")
		f.put(versions, clusterVersion(""))
		expect(t, session.after(0), healthy)
	})
}

func TestWatchesThatKeepBreakingCountUntilOneLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(nodes, onWatch(body("")))
		expect(t, session.after(2*time.Second), "partial WatchBroken etcd upgrade zones")
		f.fail(nodes, nil)
		expect(t, session.after(4*time.Second), "partial WatchBroken etcd upgrade zones")
		expect(t, session.after(5*time.Second), healthy)
	})
}

func TestAHostedClusterNeedsNoEtcd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.put(infrastructures, infrastructure(configv1.ExternalTopologyMode))
		f.fail(etcds, status(404))
		f.remove(namespaces, "openshift-etcd")
		expect(t, f.follow(t).after(time.Minute), healthy)
	})
}

func TestAFlappingBlockerListsTheOperatorsOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		for i := range 100 {
			f.put(versions, clusterVersion(fmt.Sprint("Reason", i)))
			time.Sleep(100 * time.Millisecond)
		}
		f.put(clusterOps, blockingOperator("network"))
		f.put(versions, clusterVersion("Last"))
		got := session.after(2 * time.Second).Upgrade
		if lists := f.readsOf(clusterOps); lists > 13 || !slices.Equal(got.BlockingOperators, []string{"network"}) {
			t.Errorf("%d lists, and the operators are %q", lists, got.BlockingOperators)
		}
	})
}

func TestForbiddenOperatorsAreNamedAsAProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.put(versions, clusterVersion("Degraded"))
		f.fail(clusterOps, status(403))
		if got := f.follow(t).after(time.Second); got.OperatorsRead || !strings.Contains(got.Upgrade.OperatorsProblem, "forbidden") {
			t.Errorf("got %+v", got.Upgrade)
		}
	})
}

func TestInspect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		got, err := Inspect(t.Context(), f.config())
		if labels := got.Labels(); err != nil || got.State != report.Current || labels[wellknown.LabelPinnedZone] != "a" || labels[wellknown.LabelVersion] != "4.18.9" {
			t.Errorf("got %v, %v", labels, err)
		}
		f.fail(everything, status(401))
		if got, err := Inspect(t.Context(), f.config()); err != nil || got.State != report.Unauthorized || got.Zones != nil {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
