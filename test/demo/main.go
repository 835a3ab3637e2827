// Command demo runs the real binary against a real hub API server and six real spoke API servers.
// With -placement it shows the webhook on a spoke instead.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

func main() {
	keep := flag.Bool("keep", false, "keep the fleet running until interrupted")
	placement := flag.Bool("placement", false, "show the webhook on a spoke, and not the fleet")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var err error
	if *placement {
		step("On a spoke: a rollout that stalls on zone anti-affinity, until the webhook scopes it")
		err = scheduling.DemoRollout(ctx, os.Stdout)
	} else {
		err = runFleet(ctx, *keep)
	}
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	step("Everything is stopped")
}

func runFleet(ctx context.Context, keep bool) (err error) {
	f := &fleet{}
	defer func() {
		step("Stopping the agent and the API servers")
		err = errors.Join(err, f.stop())
	}()
	if err := f.start(ctx); err != nil {
		return err
	}
	step("Who is ready for the next minor version?")
	if err := f.spokewatch(ctx, "upgrades", "-A"); err != nil {
		return err
	}
	if !keep {
		return f.tour(ctx)
	}
	if err := f.printAccess(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func step(text string) { fmt.Printf("\n==> %s\n", text) }
