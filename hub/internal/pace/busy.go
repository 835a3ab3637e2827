package pace

import (
	"runtime"
	"runtime/metrics"
)

// ProcessIsBusy reports whether more than two goroutines are waiting for each CPU.
func ProcessIsBusy() bool {
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return runnable[0].Value.Uint64() > 2*uint64(runtime.GOMAXPROCS(0))
}
