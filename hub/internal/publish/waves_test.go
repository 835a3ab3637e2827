package publish

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// withSlowHub has a hub that takes this long over each patch. It returns once they all have landed.
func withSlowHub(t *testing.T, qps float64, delay time.Duration, test func(h *fakeHub, send func(pace.Lane, int))) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHub(t, Options{QPS: qps, Kinds: []string{kind.Kind}})
		h.delay = delay
		var landing sync.WaitGroup
		defer landing.Wait()
		test(h, func(lane pace.Lane, count int) {
			for i := range count {
				landing.Go(func() { h.object(fmt.Sprint(lane, "-", i)).land(lane, newVersion) })
			}
			synctest.Wait()
		})
	})
}

func expectSent(t *testing.T, h *fakeHub, after time.Duration, want int) {
	t.Helper()
	time.Sleep(after)
	if sent := len(h.sent()); sent != want {
		t.Errorf("%d patches were sent, want %d", sent, want)
	}
}

func TestAWaveGoesTwoAtATimeAndLeavesItsWorkersFree(t *testing.T) {
	withSlowHub(t, 1000, 10*time.Millisecond, func(h *fakeHub, send func(pace.Lane, int)) {
		send(pace.Closing, 9)
		last, start := h.object("last"), time.Now()
		if result, _ := last.try(pace.Closing, newVersion); result.Outcome != Postponed || time.Since(start) > 0 {
			t.Errorf("outcome %d after %s, want it postponed at once", result.Outcome, time.Since(start))
		}
		if waiting := h.writer.waves.waiting(); waiting != 8 {
			t.Errorf("%d patches count as waiting, want 8", waiting)
		}
		expectSent(t, h, 0, 2)
		if took := last.land(pace.Closing, newVersion); took != 50*time.Millisecond {
			t.Errorf("the last of ten landed after %s", took)
		}
	})
}

func TestOnASlowHubAWaveKeepsUpWithTheDefaultRateAndSavesUpNoTurns(t *testing.T) {
	for _, delay := range []time.Duration{300 * time.Millisecond, 10 * time.Second} {
		withSlowHub(t, defaults.QPS, delay, func(h *fakeHub, send func(pace.Lane, int)) {
			send(pace.Closing, 500)
			for range 100 {
				time.Sleep(200 * time.Millisecond)
				send(pace.Blocking, 1)
			}
			if sent, saved := len(h.sent()), h.writer.waves.waiting(); sent < 400 || sent > 420 || saved > 2 {
				t.Errorf("in 20 s at %s a patch, %d were sent and %d turns saved up", delay, sent, saved)
			}
		})
	}
}

func TestAWaveMakesRoomForBlocks(t *testing.T) {
	withSlowHub(t, 1000, 10*time.Millisecond, func(h *fakeHub, send func(pace.Lane, int)) {
		send(pace.Closing, 10)
		time.Sleep(5 * time.Millisecond)
		send(pace.Blocking, 3)
		expectSent(t, h, 0, 5)
		expectSent(t, h, 9*time.Millisecond, 5)
		expectSent(t, h, time.Millisecond, 7)
	})
}

func TestAPatchThatBecomesABlockLeavesItsWaveAndKeepsItsTurn(t *testing.T) {
	withSlowHub(t, 3, 10*time.Millisecond, func(h *fakeHub, send func(pace.Lane, int)) {
		send(pace.Bulk, 2)
		o := h.object("blocked")
		o.try(pace.Bulk, newVersion)
		if result, _ := o.try(pace.Blocking, newVersion); result.Outcome != Written || h.writer.waves.waiting() > 0 {
			t.Errorf("outcome %d, and %d patches in line", result.Outcome, h.writer.waves.waiting())
		}
	})
}
