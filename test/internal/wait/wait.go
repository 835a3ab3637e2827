// Package wait polls for conditions that real servers reach in their own time.
package wait

import (
	"context"
	"fmt"
	"testing"
	"time"
)

// Patience bounds a wait in a test. It is generous because tests check outcomes, not speed.
const Patience = 60 * time.Second

const pollInterval = 25 * time.Millisecond

// Until polls check until it returns nil, or returns its last error once the timeout has passed.
func Until(timeout time.Duration, check func() error) error {
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Since(start) > timeout {
			return fmt.Errorf("after %s: %w", timeout, err)
		}
		// A long wait polls less often, to leave the CPU to what it is waiting for.
		time.Sleep(min(pollInterval+time.Since(start)/10, 4*pollInterval))
	}
}

// Eventually fails the test unless check comes to return nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := Until(Patience, check); err != nil {
		t.Fatal(err)
	}
}

// Receive returns the channel's next value, or fails the test if none comes. What names the event.
func Receive[T any](t testing.TB, channel <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(Patience):
		t.Fatalf("waited %s for %s", Patience, what)
	}
	return value
}

// Context bounds a command or a call that has no deadline of its own. It lasts long enough for one
// that itself waits for Patience.
func Context(t testing.TB) context.Context { return within(t, 3*Patience) }

// CompileContext is Context for a command that may have to compile the whole program.
func CompileContext(t testing.TB) context.Context { return within(t, 15*time.Minute) }

func within(t testing.TB, timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

// Consistently fails the test if check returns an error at any point of the period.
func Consistently(t testing.TB, period time.Duration, check func() error) {
	t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(4 * pollInterval) {
		if err := check(); err != nil {
			t.Fatal(err)
		}
	}
}
