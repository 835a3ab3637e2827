package observe

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/report"
)

var requiredCollections = []string{versions, nodes, etcds, infrastructures, namespaces}

// slowReads delays the true answer to every request but a watch.
func slowReads(delay time.Duration) fault { return split(delayed(delay, passOn), passOn) }

func delayed(delay time.Duration, f fault) fault {
	return func(request *http.Request) (*http.Response, error) {
		select {
		case <-time.After(delay):
			return f(request)
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
}

func eachSeed(t *testing.T, test func(t *testing.T, upTo func(time.Duration) time.Duration)) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			synctest.Test(t, func(t *testing.T) {
				test(t, func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) })
			})
		})
	}
}

func TestAStalledClusterIsJudgedOnceEachSourceHasTimedOut(t *testing.T) {
	eachSeed(t, func(t *testing.T, upTo func(time.Duration) time.Duration) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(everything, stall)
		for _, collection := range []string{versions, etcds, nodes} {
			time.Sleep(upTo(3 * time.Second))
			f.fail(collection, stall)
		}
		if expect(t, session.after(remote.Timeout), "unreachable Timeout"); session.published() != 1 {
			t.Errorf("%d snapshots, want only the one from before the outage", session.published())
		}
	})
}

func TestSourcesThatStallOutOfStepAreReportedAgainAndAgain(t *testing.T) {
	eachSeed(t, func(t *testing.T, upTo func(time.Duration) time.Duration) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(versions, stall)
		time.Sleep(upTo(remote.Timeout))
		f.fail(nodes, stall)
		expect(t, session.after(remote.Timeout), "partial Timeout etcd")

		// Only a repeated failure tells the caller that trouble has outlasted the grace.
		before := session.published()
		if session.after(25 * time.Second); session.published() == before {
			t.Error("no later failure was published")
		}
		f.fail(versions, nil)
		f.fail(nodes, nil)
		expect(t, session.after(time.Minute), healthy)
	})
}

func TestASlowSourceDoesNotHoldUpAnothersRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(nodes, stall)
		f.fail(versions, status(http.StatusInternalServerError))
		session.after(500 * time.Millisecond)
		f.fail(versions, nil)
		f.put(versions, clusterVersion("Degraded"))
		if got := session.after(2 * time.Second); got.Upgrade == nil || got.Upgrade.Reason != "Degraded" {
			t.Errorf("the block has not arrived: %+v", got.Upgrade)
		}
	})
}

func TestSourcesThatFailAtDifferentSpeedsBackOffTogether(t *testing.T) {
	eachSeed(t, func(t *testing.T, upTo func(time.Duration) time.Duration) {
		f := newFakeSpoke()
		for _, collection := range requiredCollections {
			f.fail(collection, delayed(upTo(remote.Timeout), body("{}")))
		}
		f.fail(nodes, body("{}"))
		session := f.follow(t)
		if got := session.after(remote.Timeout); got.State != report.Partial || strings.Count(got.Message, "cannot be followed") != len(requiredCollections) {
			t.Fatalf("once each has failed: %+v", got.Condition)
		}
		// The first read, and retries at 1, 3, 7, 15, 31 and 63 s, as if Nodes had failed alone.
		if session.after(2*time.Minute - remote.Timeout); f.readsOf(nodes) != 7 {
			t.Errorf("%d reads of Nodes in two minutes, want 7", f.readsOf(nodes))
		}
	})
}

func TestASlowSourceThatIsLeftFailingAloneIsRetriedSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(nodes, stall)
		f.fail(etcds, status(http.StatusInternalServerError))
		session.after(5 * time.Second)
		f.failNewRequests(nodes, nil)
		f.failNewRequests(etcds, nil)
		expect(t, session.after(5*time.Second), "partial Timeout etcd upgrade")
		expect(t, session.after(time.Second), healthy)
	})
}

func TestABlockIsPublishedThoughItsRoundEndsTheSession(t *testing.T) {
	for name, watches := range map[string]fault{"its watch opens": passOn, "its watch fails": status(http.StatusInternalServerError)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeSpoke()
				session := f.follow(t)
				f.failNewRequests(infrastructures, status(http.StatusInternalServerError))
				f.failNewRequests(namespaces, status(http.StatusInternalServerError))
				f.fail(versions, split(delayed(500*time.Millisecond, passOn), watches))
				f.put(versions, clusterVersion("Degraded"))
				expect(t, session.after(time.Second), "unreachable ConnectionLost")
				if got := session.snapshots[session.published()-1].Upgrade; got == nil || got.Reason != "Degraded" {
					t.Errorf("the last snapshot has %+v", got)
				}
			})
		})
	}
}

func TestABlockDoesNotWaitForItsRoundBecauseItsWatchFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(infrastructures, stall)
		f.fail(versions, split(delayed(100*time.Millisecond, passOn), status(http.StatusInternalServerError)))
		f.put(versions, clusterVersion("Degraded"))
		if got := session.after(200 * time.Millisecond); got.Upgrade == nil || got.Upgrade.Reason != "Degraded" {
			t.Errorf("the block has not arrived: %+v", got.Upgrade)
		}
	})
}

// An API server that is starting refuses for a moment, and only the next connection can tell.
func TestARefusalInTheRoundThatEndsTheSessionMayPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(infrastructures, status(http.StatusForbidden))
		f.failNewRequests(namespaces, status(http.StatusForbidden))
		f.fail(nodes, slowReads(500*time.Millisecond))
		expect(t, session.after(time.Second), "unreachable ConnectionLost")
		if last := session.snapshots[session.published()-1]; last.State != report.Partial || !last.Transient {
			t.Errorf("the last snapshot is %+v, want partial and transient", last.Condition)
		}
	})
}

func TestSlowReadsThatSucceedDoNotHideAnothersFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		time.Sleep(soundWatchAge + time.Second)
		slow := slowReads(8 * time.Second)
		f.failNewRequests(infrastructures, slow)
		f.failNewRequests(namespaces, slowReads(7700*time.Millisecond))
		f.fail(nodes, status(http.StatusInternalServerError))
		for period := range 3 {
			before := session.published()
			for i := range 10 {
				f.fail([]string{versions, etcds}[i%2], slow)
				time.Sleep(7 * time.Second)
			}
			if expect(t, session.after(0), "partial ServerError etcd upgrade"); session.published() == before {
				t.Errorf("no failure was published in period %d", period)
			}
		}
	})
}

func TestAnOptionalSourceThatIsRefusedFirstIsPublishedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(everything, status(http.StatusUnauthorized))
		f.fail(clusterOps, nil)
		got := session.after(0)
		if expect(t, got, healthy); got.Readiness.Operators.Problem == "" || got.Readiness.Operators.Passing {
			t.Errorf("the operators are %+v, want a lasting problem", got.Readiness.Operators)
		}
		expect(t, session.after(probeInterval), "unauthorized Unauthorized")
	})
}

func TestAnOptionalSourceThatIsRefusedInARoundWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.fail(versions, delayed(time.Second, status(http.StatusUnauthorized)))
		synctest.Wait()
		f.fail(clusterOps, status(http.StatusUnauthorized))
		if expect(t, session.after(time.Second), "unauthorized Unauthorized"); session.published() != 1 {
			t.Errorf("%d snapshots, want only the one from before the refusal", session.published())
		}
	})
}

// onlyOneList answers the next list of a collection, and fails every later one.
func onlyOneList(f *fakeSpoke, collection string, laterStatus int) fault {
	lists := f.readsOf(collection)
	return delayed(100*time.Millisecond, func(*http.Request) (*http.Response, error) {
		if f.readsOf(collection) > lists+1 {
			return respond(laterStatus, nil), nil
		}
		return nil, nil
	})
}

func TestABlockIsPublishedBeforeAFailureTakesItsPlace(t *testing.T) {
	for name, test := range map[string]struct {
		watches      fault
		briefWatches int
		atConnection bool
	}{
		"before the first snapshot": {watches: status(http.StatusForbidden), atConnection: true},
		"its watch is forbidden":    {watches: status(http.StatusForbidden)},
		"its watch is not found":    {watches: status(http.StatusNotFound)},
		"its watches keep breaking": {watches: body(""), briefWatches: maxBriefWatches - 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeSpoke()
				var session *follower
				if !test.atConnection {
					session = f.follow(t)
				}
				for range test.briefWatches {
					f.fail(versions, nil)
					session.after(time.Second)
				}
				f.failNewRequests(infrastructures, slowReads(9*time.Second))
				f.failNewRequests(namespaces, slowReads(9*time.Second))
				f.fail(versions, split(onlyOneList(f, versions, http.StatusInternalServerError), test.watches))
				f.put(versions, clusterVersion("Degraded"))
				if test.atConnection {
					session = f.follow(t)
				}
				session.after(30 * time.Second)
				at := slices.IndexFunc(session.snapshots, func(s Snapshot) bool { return s.Upgrade != nil && s.Upgrade.Reason == "Degraded" })
				if at < 0 || !session.snapshots[at].Transient {
					t.Errorf("the block is in snapshot %d, want it in a transient one", at)
				}
			})
		})
	}
}

func TestAnOptionalListIsPublishedBeforeAFailureTakesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		f.put(versions, clusterVersion("Degraded"))
		session := f.follow(t)
		f.fail(nodes, slowReads(9*time.Second))
		synctest.Wait()
		f.fail(clusterOps, split(delayed(100*time.Millisecond, passOn), status(http.StatusInternalServerError)))
		f.put(clusterOps, blockingOperator("storage"))
		session.after(200 * time.Millisecond)
		f.fail(clusterOps, status(http.StatusInternalServerError))
		session.after(30 * time.Second)
		if !slices.ContainsFunc(session.snapshots, func(s Snapshot) bool {
			return s.Readiness.Operators.Facts != nil && s.Readiness.Operators.Problem != ""
		}) {
			t.Error("the list whose watch failed is in no snapshot")
		}
	})
}

func TestAnOptionalListIsNotLostWhileTheFirstSnapshotWaits(t *testing.T) {
	for name, test := range map[string]struct {
		slow []string
		want bool
	}{
		"some required sources are read":    {[]string{nodes}, true},
		"the whole cluster may yet be down": {requiredCollections, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeSpoke()
				for _, collection := range test.slow {
					f.fail(collection, slowReads(2*time.Second))
				}
				f.fail(clusterOps, split(onlyOneList(f, clusterOps, http.StatusInternalServerError), status(http.StatusInternalServerError)))
				session := f.follow(t)
				session.after(10 * time.Second)
				if got := session.snapshots[0].Readiness.Operators.Facts != nil; got != test.want {
					t.Errorf("the first snapshot has the list: %t, want %t", got, test.want)
				}
			})
		})
	}
}

func TestFactsThatAreAboutToBeLostCarryOnlyPassingTrouble(t *testing.T) {
	for code, want := range map[int]string{
		http.StatusInternalServerError: "partial ServerError etcd upgrade zones",
		http.StatusUnauthorized:        healthy,
	} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeSpoke()
				f.fail(clusterOps, slowReads(2*time.Second))
				f.fail(nodes, split(onlyOneList(f, nodes, code), body("")))
				session := f.follow(t)
				session.after(10 * time.Second)
				expect(t, session.snapshots[0], want)
			})
		})
	}
}

func TestAWatchThatProvesSoundDoesNotHurryOutAHalfFailedRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeSpoke()
		session := f.follow(t)
		f.failNewRequests(infrastructures, slowReads(soundWatchAge+time.Second))
		f.failNewRequests(namespaces, slowReads(soundWatchAge+time.Second))
		f.fail(nodes, body("{}"))
		expect(t, session.after(soundWatchAge), healthy)
		expect(t, session.after(time.Second), "partial Garbled etcd upgrade")
	})
}
