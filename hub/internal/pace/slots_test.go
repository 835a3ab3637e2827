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

func TestABorrowedSlotHoldsUpTheLineButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, start := NewSlots(1, time.Second), time.Now()
		borrowed := slots.Borrow()
		time.AfterFunc(10*time.Millisecond, borrowed.Release)
		if slots.Take(t.Context())(); time.Since(start) != 10*time.Millisecond {
			t.Errorf("waited %s for a slot that was borrowed for 10ms", time.Since(start))
		}

		slots.Borrow()
		slot, _ := slots.Enter(func() {})
		for start = time.Now(); slot.Waiting(); time.Sleep(300 * time.Millisecond) {
			if slots.Borrow(); time.Since(start) > 2*time.Second {
				t.Fatal("the line starves")
			}
		}
	})
}
