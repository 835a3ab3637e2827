// Command bench measures the real binary, against a real hub API server, on simulated fleets.
// docs/scale.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// mode is a kind of run.
type mode int

const (
	raisedLimits  mode = iota // Simulated spokes, and write limits that are out of the way.
	defaultLimits             // Simulated spokes, and the write limits as they are shipped.
	realServers               // Real API servers for spokes, and raised limits.
	modeCount
)

type settings struct {
	rest, changes, baselineRest time.Duration
	baselineLimit               float64
	agentFlags                  []string
	profileDir                  string
	mode                        mode
}

func main() {
	var s settings
	var sizes [modeCount]string
	flag.StringVar(&sizes[raisedLimits], "clusters", "1000,5000", "fleet sizes to measure with the write limits raised")
	flag.StringVar(&sizes[defaultLimits], "default-limits", "", "fleet sizes to measure at the default write limits")
	flag.StringVar(&sizes[realServers], "real", "", "fleet sizes to measure on real API servers")
	flag.DurationVar(&s.rest, "rest", 4*time.Minute, "how long to measure at rest; the default spans one refresh of every cluster")
	flag.DurationVar(&s.changes, "changes", time.Minute, "how long to change 20 clusters a second")
	flag.DurationVar(&s.baselineRest, "baseline-rest", time.Minute, "how long to measure the baseline at rest; 0 leaves the baseline out")
	flag.Float64Var(&s.baselineLimit, "baseline-limit", 8192, "MiB of resident memory at which the baseline holds no more clusters")
	flag.StringVar(&s.profileDir, "profiles", "", "directory in which to save the agent's heap and CPU profiles")
	agentFlags := flag.String("agent-flags", "", "more flags for the agent")
	timeout := flag.Duration("timeout", 90*time.Minute, "give up after this long")
	flag.Parse()
	s.agentFlags = strings.Fields(*agentFlags)
	if err := run(s, sizes, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, sizes [modeCount]string, timeout time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var results [modeCount][]result
	defer func() { printResults(os.Stdout, results) }()
	for s.mode = range modeCount {
		for size := range strings.FieldsFuncSeq(sizes[s.mode], func(r rune) bool { return r == ',' }) {
			clusters, err := strconv.Atoi(size)
			if err != nil || clusters < 50 {
				return fmt.Errorf("a fleet's size must be a number of at least 50, not %q", size)
			}
			measured, err := measure(ctx, clusters, s)
			if err != nil {
				return fmt.Errorf("with %d clusters: %w", clusters, err)
			}
			results[s.mode] = append(results[s.mode], measured)
		}
	}
	return nil
}

func progress(text string) { fmt.Printf("%s  %s\n", time.Now().Format(time.TimeOnly), text) }

func sleep(ctx context.Context, period time.Duration) error {
	select {
	case <-time.After(period):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// A hung cluster may back off for five minutes before it is dialled again.
const maxStall = 6 * time.Minute

// await returns once nothing is left. It says how it is getting on, and gives up if the count stops falling.
func await(ctx context.Context, what string, count func() (left int, err error)) error {
	fewest, fell, said := math.MaxInt, time.Now(), time.Now()
	for {
		left, err := count()
		switch {
		case left == 0 || err != nil:
			return err
		case left < fewest:
			fewest, fell = left, time.Now()
		case time.Since(fell) > maxStall:
			return fmt.Errorf("there are still %d %s after %s without progress", left, what, maxStall)
		}
		if time.Since(said) >= 30*time.Second {
			said = time.Now()
			progress(fmt.Sprintf("  %d %s", left, what))
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return fmt.Errorf("with %d %s: %w", left, what, err)
		}
	}
}
