package pace

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestTheProcessIsBusyOnlyWhileGoroutinesWaitForACPU(t *testing.T) {
	becomes := func(want bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ProcessIsBusy() != want; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("busy never became %t", want)
				return
			}
		}
	}
	var stop atomic.Bool
	var spinning sync.WaitGroup
	for range 8 * runtime.GOMAXPROCS(0) {
		spinning.Go(func() {
			for !stop.Load() {
				runtime.Gosched()
			}
		})
	}
	becomes(true)
	stop.Store(true)
	spinning.Wait()
	becomes(false)
}
