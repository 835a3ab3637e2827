package inventory

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPaced(t *testing.T) {
	refused := errors.New("refused")
	for name, test := range map[string]struct {
		fails  func(call int32) bool
		calls  int32
		endsIn error
	}{
		"all succeed":        {func(int32) bool { return false }, 41, nil},
		"scattered failures": {func(call int32) bool { return call%2 == 0 }, 41, nil},
		"a run of failures":  {func(call int32) bool { return call > 5 }, 5 + maxFailuresInARow, refused},
	} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int32
			start := time.Now()
			err := Paced(t.Context(), make([]int, 41), 4, func(int) error {
				if test.fails(calls.Add(1)) {
					return refused
				}
				return nil
			})
			want := time.Duration(test.calls-1) * time.Second / 4
			if !errors.Is(err, test.endsIn) || calls.Load() != test.calls || time.Since(start) != want {
				t.Errorf("%s: %d calls in %s and error %v, want %d in %s and %v", name, calls.Load(), time.Since(start), err, test.calls, want, test.endsIn)
			}
		})
	}
}
