package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/resync"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

func newResyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resync [NAME...]",
		Short: "Have the agent read clusters afresh, and wait for the outcome",
		Long: `Have the hub agent read clusters afresh, skipping any back-off, and wait for each outcome.
Without a NAME it takes every selected cluster.

The exit code is 0 only if all of them end current.`,
		Example: `  # I fixed it: has the hub seen it?
  spokewatch resync prod-east -n prod-east

  # Try every unreachable cluster again now
  spokewatch resync -A -l spokewatch.io/state=unreachable`,
	}
	var options resync.Options
	flags, output := bindSelection(cmd), bindListing(cmd)
	flags.bindWrites(cmd, &options.WriteQPS)
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 2*time.Minute, "How long to wait for answers after the last request is sent.")
	completeArguments(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Timeout <= 0 {
			return usageErrorf("--timeout must be above 0")
		}
		s, err := flags.list(cmd, args...)
		if err == nil {
			err = s.missing()
		}
		if err != nil {
			return err
		}
		s.warn()
		if len(s.objects) == 0 {
			return errors.New(s.NoMatch())
		}
		options.Selection, options.Progress = s.Selection, s.stderr.Progress()
		outcomes, err := resync.Run(cmd.Context(), s.hub, s.objects, options)
		if err != nil && !resync.AnyAsked(outcomes) {
			return err
		}
		output.WithNamespace = s.AllNamespaces()
		printErr := listing.Print(s.stdout, *output, listing.View[resync.Item]{Columns: resync.Columns()}, resync.Items(outcomes))
		current, unanswered := resync.Count(outcomes)
		total := terminal.Count(len(outcomes), "cluster")
		switch {
		case err != nil:
			return err
		case unanswered > 0:
			return fmt.Errorf("no answer within %s for %d of %s; check that a hub agent is running, and that its --namespace, --selector and --shard include them", options.Timeout, unanswered, total)
		case current < len(outcomes):
			return exitError{fmt.Errorf("%d of %s did not end current", len(outcomes)-current, total), exitNotCurrent}
		}
		return printErr
	}
	return cmd
}
