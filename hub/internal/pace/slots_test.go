package pace

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlotsAreFreedByReleaseOrByTimeAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := NewSlots(1, time.Second)
		take := func(ctx context.Context, wantWait time.Duration) func() {
			t.Helper()
			start := time.Now()
			release := slots.Take(ctx)
			if waited := time.Since(start); waited != wantWait {
				t.Errorf("waited %s, want %s", waited, wantWait)
			}
			return release
		}
		time.AfterFunc(10*time.Millisecond, take(t.Context(), 0))
		hung := take(t.Context(), 10*time.Millisecond)
		take(t.Context(), time.Second)

		// Neither of these may free the slot that someone else now holds.
		hung()
		impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		take(impatient, 100*time.Millisecond)()

		take(t.Context(), 900*time.Millisecond)()
	})
}

func TestABorrowedSlotHoldsUpTheLineForAtMostAPause(t *testing.T) {
	for borrowed, want := range map[time.Duration]time.Duration{10 * time.Millisecond: 10 * time.Millisecond, time.Minute: 50 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			slots, start := NewSlots(1, time.Second).MovingEvery(50*time.Millisecond), time.Now()
			time.AfterFunc(borrowed, slots.Borrow().Release)
			if slots.Take(t.Context())(); time.Since(start) != want {
				t.Errorf("waited %s for a slot that was borrowed for %s, want %s", time.Since(start), borrowed, want)
			}
		})
	}
}

func TestAStreamOfBorrowersLeavesTheLineOneTurnInTen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, start := NewSlots(1, time.Second).MovingEvery(50*time.Millisecond), time.Now()
		slots.Borrow()
		slot, _ := slots.Enter(func() {})
		for ; slot.Waiting() && time.Since(start) < time.Minute; time.Sleep(7 * time.Millisecond) {
			slots.Borrow()
		}
		if waited := time.Since(start).Round(100 * time.Millisecond); waited != 500*time.Millisecond {
			t.Errorf("the line stood still for %s", waited)
		}
	})
}
