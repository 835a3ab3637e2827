package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	changes, blocks                       latencies
	// These are measured only at the default limits.
	coldBlocks, waveBlocks   latencies
	waveClusters, waveWrites int
	// baseline is nil if it was left out, or could not hold the whole fleet.
	baseline     *usage
	baselineHeld int
}

// usage is what one process cost.
type usage struct {
	start                                   time.Duration
	residentMiB, peakMiB, cores, goroutines float64
	connections                             int
	// These are for one cluster of the usual shape.
	startRequests, startBytes, requestsPerHour, bytesPerHour float64
}

func (t *trial) measureRest(ctx context.Context, u *usage, process *testbed.Agent, period time.Duration) error {
	before, beforeErr := process.Metrics()
	u.startRequests, u.startBytes = t.served()
	start := time.Now()
	sleepErr := sleep(ctx, period)
	after, afterErr := process.Metrics()
	seconds := time.Since(start).Seconds()

	requests, bytes := t.served()
	u.connections = t.fleet.totals().connections
	u.requestsPerHour, u.bytesPerHour = (requests-u.startRequests)*3600/seconds, (bytes-u.startBytes)*3600/seconds
	u.residentMiB, u.goroutines = after[residentBytes]/mebibyte, after["go_goroutines"]
	u.cores = (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / seconds
	return errors.Join(beforeErr, sleepErr, afterErr)
}

// table prints one column for each result.
type table struct {
	out     io.Writer
	results []result
}

func (t table) row(name string, cell func(result) string) {
	fmt.Fprintf(t.out, "| %s |", name)
	for _, r := range t.results {
		fmt.Fprintf(t.out, " %s |", cell(r))
	}
	fmt.Fprintln(t.out)
}

func (t table) number(name, format string, value func(result) float64) {
	t.row(name, func(r result) string { return fmt.Sprintf(format, value(r)) })
}

func (t table) compared(name, format string, value func(usage) float64) {
	t.row("baseline: "+name, func(r result) string {
		if r.baseline == nil {
			return "-"
		}
		return fmt.Sprintf(format+" (%.1f×)", value(*r.baseline), value(*r.baseline)/value(r.agent))
	})
}

func (t table) head(title string) {
	fmt.Fprintln(t.out)
	t.number(title, "%.0f", func(r result) float64 { return float64(r.clusters) })
	fmt.Fprintln(t.out, "|---|"+strings.Repeat("---:|", len(t.results)))
	t.number("cold start, until all are `current`", "%.0f s", func(r result) float64 { return r.agent.start.Seconds() })
	t.row("change to label: p50 / p90 / p99 / max", func(r result) string { return r.changes.String() })
}

func printResults(out io.Writer, results [modeCount][]result) {
	fmt.Fprintf(out, "\n%s, %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for kind, printTable := range [modeCount]func(table){raisedLimits: table.printRaised, defaultLimits: table.printLimited, realServers: table.printReal} {
		if len(results[kind]) > 0 {
			printTable(table{out, results[kind]})
		}
	}
}

func (t table) printCost() {
	t.number("resident memory at rest", "%.0f MiB", func(r result) float64 { return r.agent.residentMiB })
	t.number("CPU at rest", "%.3f cores", func(r result) float64 { return r.agent.cores })
}

func (t table) printReal() {
	t.head("clusters, on real API servers")
	t.printCost()
}

func (t table) printRaised() {
	t.head("clusters")
	t.row("those changes that close a gate", func(r result) string { return r.blocks.String() })
	t.number("restart, until all are read", "%.0f s", func(r result) float64 { return r.restart.Seconds() })
	t.printCost()
	t.number("resident memory at its peak", "%.0f MiB", func(r result) float64 { return r.agent.peakMiB })
	t.number("goroutines", "%.0f", func(r result) float64 { return r.agent.goroutines })
	t.number("connections to spokes", "%.0f", func(r result) float64 { return float64(r.agent.connections) })
	t.row("hub writes: cold start / at rest / restart", func(r result) string {
		return fmt.Sprintf("%d / %d / %d", r.coldWrites, r.restWrites, r.restartWrites)
	})
	t.row("one spoke, to connect", func(r result) string {
		return fmt.Sprintf("%.0f requests, %.0f KB", r.agent.startRequests, r.agent.startBytes/1e3)
	})
	t.row("one spoke, an hour at rest", func(r result) string {
		return fmt.Sprintf("%.0f requests, %.1f MB", r.agent.requestsPerHour, r.agent.bytesPerHour/1e6)
	})
	t.number("baseline: clusters held", "%.0f", func(r result) float64 { return float64(r.baselineHeld) })
	t.compared("start, until all are synced", "%.0f s", func(u usage) float64 { return u.start.Seconds() })
	t.compared("resident memory at rest", "%.0f MiB", func(u usage) float64 { return u.residentMiB })
	t.compared("CPU at rest", "%.3f cores", func(u usage) float64 { return u.cores })
	t.compared("goroutines", "%.0f", func(u usage) float64 { return u.goroutines })
	t.compared("one spoke, an hour at rest", "%.1f MB", func(u usage) float64 { return u.bytesPerHour / 1e6 })
}

func (t table) printLimited() {
	t.head("clusters, at the default write limits")
	t.row("those changes that close a gate", func(r result) string { return r.blocks.String() })
	t.row("a gate closes in a cold start", func(r result) string { return r.coldBlocks.String() })
	t.row("a gate closes while a tenth of the fleet updates", func(r result) string { return r.waveBlocks.String() })
	t.row("writes for that wave", func(r result) string { return fmt.Sprintf("%d, for %d clusters", r.waveWrites, r.waveClusters) })
}
