package timing

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestBackoffIsJitteredFromASecondToItsLimit(t *testing.T) {
	for failures, bounds := range map[int][2]time.Duration{
		1: {750 * time.Millisecond, 1250 * time.Millisecond}, 4: {6 * time.Second, 10 * time.Second},
		9: {3 * time.Minute, 5 * time.Minute}, 1 << 30: {3 * time.Minute, 5 * time.Minute},
	} {
		distinct := map[time.Duration]bool{}
		synctest.Test(t, func(t *testing.T) {
			for range 100 {
				time.Sleep(time.Microsecond)
				wait := Backoff(failures, 5*time.Minute)
				if distinct[wait] = true; wait < bounds[0] || wait > bounds[1] {
					t.Fatalf("%d failures: %s is outside %v", failures, wait, bounds)
				}
			}
		})
		if len(distinct) < 90 {
			t.Errorf("%d failures: only %d distinct waits", failures, len(distinct))
		}
	}
}
