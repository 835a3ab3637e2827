// Package wait polls for conditions that real servers reach in their own time.
package wait

import (
	"fmt"
	"testing"
	"time"
)

// Patience bounds a wait in a test. It is generous because tests check outcomes, not speed.
const Patience = 60 * time.Second

const pollInterval = 25 * time.Millisecond

// Until polls check until it returns nil, or returns its last error once the timeout has passed.
func Until(timeout time.Duration, check func() error) error {
	deadline := time.Now().Add(timeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", timeout, err)
		}
		time.Sleep(pollInterval)
	}
}

// Eventually fails the test unless check comes to return nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := Until(Patience, check); err != nil {
		t.Fatal(err)
	}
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
