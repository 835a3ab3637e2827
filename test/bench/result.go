package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	residentBytes = "process_resident_memory_bytes"
	mebibyte      = 1 << 20
)

type result struct {
	clusters                              int
	agent                                 usage
	restart                               time.Duration
	coldWrites, restWrites, restartWrites int
	latencies                             []time.Duration
	// baseline is nil if it was left out, or could not hold the whole fleet.
	baseline     *usage
	baselineHeld int
}

// usage is what one process cost.
type usage struct {
	start                                   time.Duration
	residentMiB, peakMiB, cores, goroutines float64
	connections, startRequests              int
	requestsPerSecond                       float64
}

func (u *usage) measureRest(ctx context.Context, process *testbed.Agent, f fleet, period time.Duration) error {
	before, beforeErr := process.Metrics()
	_, requestsBefore := f.totals()
	start := time.Now()
	sleepErr := sleep(ctx, period)
	after, afterErr := process.Metrics()
	seconds := time.Since(start).Seconds()

	var requestsAfter int
	u.connections, requestsAfter = f.totals()
	u.startRequests, u.requestsPerSecond = requestsBefore, float64(requestsAfter-requestsBefore)/seconds
	u.residentMiB, u.goroutines = after[residentBytes]/mebibyte, after["go_goroutines"]
	u.cores = (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / seconds
	return errors.Join(beforeErr, sleepErr, afterErr)
}

func (r result) percentile(fraction float64) float64 {
	if len(r.latencies) == 0 {
		return math.NaN()
	}
	return r.latencies[int(math.Ceil(fraction*float64(len(r.latencies))))-1].Seconds() * 1000
}

func printResults(out io.Writer, results []result) {
	if len(results) == 0 {
		return
	}
	row := func(name string, cell func(result) string) {
		fmt.Fprintf(out, "| %s |", name)
		for _, r := range results {
			fmt.Fprintf(out, " %s |", cell(r))
		}
		fmt.Fprintln(out)
	}
	number := func(name, format string, value func(result) float64) {
		row(name, func(r result) string { return fmt.Sprintf(format, value(r)) })
	}
	compared := func(name, format string, value func(usage) float64) {
		row("baseline: "+name, func(r result) string {
			if r.baseline == nil {
				return "-"
			}
			return fmt.Sprintf(format+" (%.1f×)", value(*r.baseline), value(*r.baseline)/value(r.agent))
		})
	}
	fmt.Fprintf(out, "\n%s, %s/%s, %d CPUs\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	number("clusters", "%.0f", func(r result) float64 { return float64(r.clusters) })
	fmt.Fprintln(out, "|---|"+strings.Repeat("---:|", len(results)))
	number("cold start, until all are `current`", "%.0f s", func(r result) float64 { return r.agent.start.Seconds() })
	number("restart, until all are read", "%.0f s", func(r result) float64 { return r.restart.Seconds() })
	row("change to label: p50 / p90 / p99 / max", func(r result) string {
		return fmt.Sprintf("%.0f / %.0f / %.0f / %.0f ms", r.percentile(.5), r.percentile(.9), r.percentile(.99), r.percentile(1))
	})
	number("changes timed", "%.0f", func(r result) float64 { return float64(len(r.latencies)) })
	number("resident memory at rest", "%.0f MiB", func(r result) float64 { return r.agent.residentMiB })
	number("resident memory at its peak", "%.0f MiB", func(r result) float64 { return r.agent.peakMiB })
	number("CPU at rest", "%.3f cores", func(r result) float64 { return r.agent.cores })
	number("goroutines", "%.0f", func(r result) float64 { return r.agent.goroutines })
	number("connections to spokes", "%.0f", func(r result) float64 { return float64(r.agent.connections) })
	row("hub writes: cold start / at rest / restart", func(r result) string {
		return fmt.Sprintf("%d / %d / %d", r.coldWrites, r.restWrites, r.restartWrites)
	})
	number("spoke requests on a cold start", "%.0f", func(r result) float64 { return float64(r.agent.startRequests) })
	number("spoke requests at rest", "%.1f/s", func(r result) float64 { return r.agent.requestsPerSecond })
	number("baseline: clusters held", "%.0f", func(r result) float64 { return float64(r.baselineHeld) })
	compared("start, until all are synced", "%.0f s", func(u usage) float64 { return u.start.Seconds() })
	compared("resident memory at rest", "%.0f MiB", func(u usage) float64 { return u.residentMiB })
	compared("CPU at rest", "%.3f cores", func(u usage) float64 { return u.cores })
	compared("goroutines", "%.0f", func(u usage) float64 { return u.goroutines })
}
