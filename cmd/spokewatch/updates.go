package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/updates"
)

func newUpdatesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "updates [NAME...]",
		Short: "Show the updates that are under way, stalled or rejected",
		Long: `Show each update that is under way, stalled or rejected: from which release to which, for how
long, and on what it waits. An update lasts until the last pool of nodes has taken it, so a cluster
whose paused pools are behind is listed too.

A cluster that is not current shows what was last known.`,
		Example: `  # Which updates are stuck, and on what?
  spokewatch updates -A -o wide

  # Follow a wave. An update that ends gets a last row, as idle
  spokewatch updates -A -l wave=1 -w`,
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	watching := bindWatch(cmd)
	completeArguments(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		items := updates.Items(inventory.Clusters(s.objects))
		if len(items) == 0 && len(s.objects) > 0 {
			s.stderr.Linef("no update is known to be under way, stalled or rejected in %s", terminal.Count(len(s.objects), "cluster"))
		}
		view := listing.View[updates.Item]{Columns: updates.Columns(options.ForPeople() && !options.Wide())}
		if *watching {
			return watch(cmd, s, options, view, items, updates.ItemOf)
		}
		return show(s, options, view, items)
	}
	return cmd
}
