package fleet

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
)

var (
	current = observe.Snapshot{Condition: observe.Condition{State: report.Current}}
	refused = observe.Condition{State: report.Unreachable, Transient: true}
)

// script plays a spoke that is down between two moments on the test's clock.
type script struct {
	start            time.Time
	downFrom, downTo time.Duration
	failure          observe.Condition

	mu    sync.Mutex
	dials []time.Duration
}

func (s *script) follow(ctx context.Context, _ *observe.Endpoint, options observe.FollowOptions) observe.Condition {
	now := time.Since(s.start)
	s.mu.Lock()
	s.dials = append(s.dials, now)
	s.mu.Unlock()
	if now >= s.downFrom && now < s.downTo {
		return s.failure
	}
	options.Proven(time.Now())
	options.Publish(current)
	var outage <-chan time.Time
	if now < s.downFrom {
		outage = time.After(s.downFrom - now)
	}
	select {
	case <-outage:
	case <-ctx.Done():
	}
	return refused
}

func (s *script) dialTimes() []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.dials)
}

func (s *script) fleet(t *testing.T) *Fleet {
	s.start = time.Now()
	f := New(t.Context(), Options{DialQPS: 100, UnreachableAfter: 30 * time.Second, Follow: s.follow})
	t.Cleanup(f.Wait)
	return f
}

func ignore(pace.Lane) {}

// countedAt is when the link first has trouble that counts, or -1 if it has none within the period.
func (s *script) countedAt(link *Link, period time.Duration) time.Duration {
	for ; time.Since(s.start) < period; time.Sleep(100 * time.Millisecond) {
		synctest.Wait()
		if snapshot := link.Snapshot(); snapshot.State != "" && snapshot.State != report.Current && !snapshot.Tentative {
			return time.Since(s.start)
		}
	}
	return -1
}

func TestWhenTroubleCounts(t *testing.T) {
	unauthorized := observe.Condition{State: report.Unauthorized}
	for name, test := range map[string]struct {
		from, to time.Duration
		failure  observe.Condition
		forced   bool
		want     time.Duration
	}{
		"an outage just short of the grace":     {time.Minute, 89 * time.Second, refused, false, -1},
		"a longer outage":                       {time.Minute, time.Hour, refused, false, 90 * time.Second},
		"down from the start":                   {0, time.Hour, refused, false, 30 * time.Second},
		"a forced read":                         {0, time.Hour, refused, true, 0},
		"a forced read that loses a connection": {0, time.Millisecond, observe.Condition{State: report.Unreachable, Reason: "ConnectionLost", Transient: true}, true, -1},
		"refused credentials":                   {0, time.Hour, unauthorized, false, 0},
		"refusals from a server that restarts":  {time.Minute, 80 * time.Second, unauthorized, false, -1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &script{downFrom: test.from, downTo: test.to, failure: test.failure}
				link := s.fleet(t).Connect(Request{Notify: ignore, Forced: test.forced})
				if got := s.countedAt(link, 3*time.Minute); got != test.want {
					t.Errorf("it counted at %s, want %s", got, test.want)
				}
			})
		})
	}
}

func TestReplacingALinkDoesNotRestartTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{downTo: time.Hour, failure: refused}
		f := s.fleet(t)
		old := f.Connect(Request{Notify: ignore})
		time.Sleep(20 * time.Second)
		if got := s.countedAt(f.Connect(Request{Notify: ignore, Replaces: old}), time.Minute); got != 30*time.Second {
			t.Errorf("it counted at %s, want 30s", got)
		}
	})
}

func TestDialsBackOffToFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{downTo: 24 * time.Hour, failure: refused}
		s.fleet(t).Connect(Request{Notify: ignore})
		time.Sleep(time.Hour)
		dials := s.dialTimes()
		first, last := dials[1]-dials[0], dials[len(dials)-1]-dials[len(dials)-2]
		if first > 1250*time.Millisecond || last < 3*time.Minute || last > 5*time.Minute || len(dials) > 30 {
			t.Errorf("dials at %v", dials)
		}
	})
}

func TestAWholeFleetsDialsAreSpreadOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{downFrom: time.Minute, downTo: time.Minute}
		f := s.fleet(t)
		for range 2000 {
			f.Connect(Request{Notify: ignore, Lane: pace.Bulk})
		}
		// Once at start-up, and once when every connection drops together.
		time.Sleep(2 * time.Minute)
		perSecond := map[time.Duration]int{}
		for _, at := range s.dialTimes() {
			if perSecond[at/time.Second]++; perSecond[at/time.Second] > 120 {
				t.Fatalf("over 120 dials in the second around %s", at)
			}
		}
		if dials := len(s.dialTimes()); dials != 4000 {
			t.Errorf("%d dials, want 4000", dials)
		}
	})
}

func TestNewsIsGatheredAndOutlivesAConnectionThatEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		follow := func(_ context.Context, _ *observe.Endpoint, options observe.FollowOptions) observe.Condition {
			for i, pause := range []time.Duration{time.Second, time.Second, 2 * time.Millisecond} {
				time.Sleep(pause)
				options.Publish(observe.Snapshot{Condition: observe.Condition{State: report.Current, Reason: strconv.Itoa(i)}})
			}
			return refused
		}
		f := New(t.Context(), Options{DialQPS: 100, Follow: follow})
		t.Cleanup(f.Wait)
		lanes := make(chan pace.Lane, 10)
		link := f.Connect(Request{Lane: pace.Bulk, Notify: func(lane pace.Lane) { lanes <- lane }})
		// The first reading goes ahead of clusters that have yet to be dialled.
		if first := <-lanes; first != pace.Detail {
			t.Errorf("the first reading came in lane %d", first)
		}
		if news := <-lanes; news != pace.Blocking || link.Snapshot().Reason != "2" {
			t.Errorf("the news came in lane %d, with snapshot %s", news, link.Snapshot().Reason)
		}
	})
}

func TestEachReadingThatWasNotTakenIsGivenOnce(t *testing.T) {
	thin := observe.Snapshot{Condition: observe.Condition{State: report.Partial, Incomplete: true}}
	thins := func(count int) []observe.Snapshot { return slices.Repeat([]observe.Snapshot{thin}, count) }
	for name, test := range map[string]struct {
		readings []observe.Snapshot
		ends     bool
		want     []observe.Snapshot
	}{
		"the connection ends":       {[]observe.Snapshot{current}, true, []observe.Snapshot{current}},
		"a thinner reading follows": {[]observe.Snapshot{current, thin}, false, []observe.Snapshot{current}},
		"very many follow":          {append([]observe.Snapshot{current}, thins(50)...), true, append([]observe.Snapshot{current}, thins(maxMissed-1)...)},
	} {
		synctest.Test(t, func(t *testing.T) {
			follow := func(ctx context.Context, _ *observe.Endpoint, options observe.FollowOptions) observe.Condition {
				for _, reading := range test.readings {
					options.Publish(reading)
				}
				if !test.ends {
					<-ctx.Done()
				}
				return refused
			}
			f := New(t.Context(), Options{DialQPS: 100, Follow: follow})
			t.Cleanup(f.Wait)
			link := f.Connect(Request{Notify: ignore})
			// The end of a connection is published a moment after its last news.
			time.Sleep(3 * gatherNews)
			if first, second := link.Take().Missed, link.Take().Missed; !slices.Equal(first, test.want) || len(second) > 0 {
				t.Errorf("%s: missed %v, and then %v", name, first, second)
			}
		})
	}
}
