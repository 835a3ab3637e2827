// Command bench measures the real binary, against a real hub API server, on simulated fleets.
// docs/scale.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	rest, changes, baselineRest time.Duration
	baselineLimit               float64
	agentFlags                  []string
	profileDir                  string
}

func main() {
	var s settings
	sizes := flag.String("clusters", "500,1000,5000", "fleet sizes to measure")
	flag.DurationVar(&s.rest, "rest", 4*time.Minute, "how long to measure at rest; the default spans one refresh of every cluster")
	flag.DurationVar(&s.changes, "changes", time.Minute, "how long to change 20 clusters a second")
	flag.DurationVar(&s.baselineRest, "baseline-rest", time.Minute, "how long to measure the baseline at rest; 0 leaves the baseline out")
	flag.Float64Var(&s.baselineLimit, "baseline-limit", 8192, "MiB of resident memory at which the baseline holds no more clusters")
	flag.StringVar(&s.profileDir, "profiles", "", "directory in which to save the agent's heap and CPU profiles")
	agentFlags := flag.String("agent-flags", "", "more flags for the agent")
	timeout := flag.Duration("timeout", time.Hour, "give up after this long")
	flag.Parse()
	s.agentFlags = strings.Fields(*agentFlags)
	if err := run(s, *sizes, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, sizes string, timeout time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var results []result
	defer func() { printResults(os.Stdout, results) }()
	for size := range strings.SplitSeq(sizes, ",") {
		clusters, err := strconv.Atoi(size)
		if err != nil || clusters < 50 {
			return fmt.Errorf("-clusters takes numbers of at least 50, not %q", size)
		}
		measured, err := measure(ctx, clusters, s)
		if err != nil {
			return fmt.Errorf("with %d clusters: %w", clusters, err)
		}
		results = append(results, measured)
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

// poll has no limit of its own: the run's timeout bounds it.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
