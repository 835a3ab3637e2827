package pace

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnstileAdmitsAtItsRateByLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turnstile := NewTurnstile(1, 1)
		var mu sync.Mutex
		var order strings.Builder
		enter := func(lane Lane, name string) *Ticket {
			return turnstile.Enter(lane, func() {
				mu.Lock()
				defer mu.Unlock()
				order.WriteString(name)
			})
		}
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after)
			mu.Lock()
			defer mu.Unlock()
			if order.String() != want {
				t.Errorf("admitted %q, want %q", order.String(), want)
			}
		}
		if enter(Bulk, "-") != nil {
			t.Fatal("the first must pass at once")
		}
		enter(Bulk, "b")
		enter(Bulk, "x").Cancel()
		promoted := enter(Bulk, "p")
		enter(Normal, "n")
		enter(Urgent, "u")
		if promoted.Admitted(Urgent) {
			t.Error("admitted before its turn")
		}
		expect(2500*time.Millisecond, "up")
		expect(2*time.Second, "upnb")
		if !promoted.Admitted(Urgent) || turnstile.Waiting() != 0 {
			t.Error("the line is not empty")
		}

		// Ten turns on, the last lane has had one although a better one was never empty.
		enter(Bulk, "B")
		for range 20 {
			enter(Normal, "")
		}
		expect(10*time.Second, "upnbB")
		time.Sleep(time.Minute)
	})
}

func TestWaitGivesUpItsPlaceWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turnstile := NewTurnstile(0.1, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if first, second := turnstile.Wait(ctx, Bulk), turnstile.Wait(ctx, Bulk); !first || second || turnstile.Waiting() != 0 {
			t.Errorf("got %t and %t, with %d waiting", first, second, turnstile.Waiting())
		}
	})
}
