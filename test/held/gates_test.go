package held

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// How long a gate may stay open wrongly, as docs/promises.md states it.
const (
	unreadLimit      = 90 * time.Second
	silentWatchLimit = 3 * time.Minute
)

// gates holds the labels with which each gate is open. A verdict is selected on alone.
var gates = map[string]testbed.Labels{
	"upgradeable":        {"state": "current", "upgradeable": "true"},
	"etcd-safe-to-scale": {"state": "current", "etcd-safe-to-scale": "true"},
	"upgrade-ready":      {"upgrade-ready": "true"},
	"patch-ready":        {"patch-ready": "true"},
	"replace-ready":      {"replace-ready": "true"},
}

var allGates = slices.Sorted(maps.Keys(gates))

// gateTimer times how long one cluster's labels hold a gate open that the truth has closed.
type gateTimer struct {
	mu        sync.Mutex
	labels    testbed.Labels
	mustClose []string
	limit     time.Duration

	wrong    map[string]exposure
	longest  time.Duration
	breaches map[string]error
}

// exposure is one stretch of time in which a gate is wrongly open. Its limit is the most lenient
// that has applied in that time.
type exposure struct {
	since time.Time
	limit time.Duration
}

func newGateTimer() *gateTimer {
	return &gateTimer{wrong: map[string]exposure{}, breaches: map[string]error{}}
}

// setLabels takes in what the hub shows.
func (g *gateTimer) setLabels(labels testbed.Labels) { g.update(func() { g.labels = labels }) }

// setTruth takes in which gates must be closed, and how long the agent may take to close them.
func (g *gateTimer) setTruth(mustClose []string, limit time.Duration) {
	g.update(func() { g.mustClose, g.limit = mustClose, limit })
}

// result covers the time up to now.
func (g *gateTimer) result() (longest time.Duration, stillWrong bool, err error) {
	g.update(func() {
		longest, stillWrong, err = g.longest, len(g.wrong) > 0, errors.Join(slices.Collect(maps.Values(g.breaches))...)
	})
	return longest, stillWrong, err
}

func (g *gateTimer) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for gate, e := range g.wrong {
		lasted := time.Since(e.since)
		if g.longest = max(g.longest, lasted); lasted > e.limit {
			g.breaches[gate] = fmt.Errorf("%s was wrongly open for %s, and the limit is %s", gate, lasted.Round(time.Second), e.limit)
		}
	}
	change()
	for gate, open := range gates {
		e, known := g.wrong[gate]
		switch {
		case g.labels.Check(open) != nil || !slices.Contains(g.mustClose, gate):
			delete(g.wrong, gate)
		case known:
			g.wrong[gate] = exposure{e.since, max(e.limit, g.limit)}
		default:
			g.wrong[gate] = exposure{time.Now(), g.limit}
		}
	}
}

func TestTheGateTimerCountsOnlyWhileAGateIsWronglyOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timer := newGateTimer()
		expectAfter := func(period, want time.Duration, breach bool) {
			t.Helper()
			time.Sleep(period)
			if got, _, err := timer.result(); got != want || (err != nil) != breach {
				t.Errorf("got %s and %v, want %s (a breach: %t)", got, err, want, breach)
			}
		}
		timer.setLabels(testbed.Labels{"state": "current", "upgradeable": "true"})
		timer.setTruth([]string{"patch-ready"}, unreadLimit)
		expectAfter(time.Hour, 0, false)
		timer.setTruth(allGates, unreadLimit)
		expectAfter(time.Minute, time.Minute, false)
		timer.setLabels(testbed.Labels{"state": "unreachable", "upgradeable": "true"})
		expectAfter(time.Hour, time.Minute, false)
		timer.setLabels(testbed.Labels{"state": "unreachable", "patch-ready": "true"})
		expectAfter(2*time.Minute, 2*time.Minute, true)
	})
}
