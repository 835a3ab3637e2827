// Package timing has the arithmetic of waits.
package timing

import (
	"math/rand/v2"
	"time"
)

// Jitter returns a duration from zero up to limit. It is drawn from the clock, whose last digits are
// chance enough to spread a fleet's timers, so that a simulation with a clock of its own can be replayed.
func Jitter(limit time.Duration) time.Duration {
	return time.Duration(rand.NewPCG(uint64(time.Now().UnixNano()), uint64(limit)).Uint64() % uint64(limit+1))
}

// Backoff is the wait after so many failures in a row: about a second, doubling up to limit.
// It is drawn from the top two fifths of that, so that clusters that failed together drift apart.
func Backoff(failures int, limit time.Duration) time.Duration {
	ceiling := min(1250*time.Millisecond<<min(max(failures-1, 0), 20), limit)
	return ceiling - Jitter(ceiling*2/5)
}

// Earliest returns the first of the times that are not zero, or zero if all are.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
