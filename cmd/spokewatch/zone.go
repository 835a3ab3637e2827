package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/outage"
)

func newZoneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "zone ZONE",
		Short: "Show who is hit, and how badly, if a zone is lost",
		Long: `Show which clusters lose etcd's quorum, an etcd member or only workers with a zone, and
which are pinned there.

The answer comes from last known facts, so it holds while the victims are unreachable.`,
		Example: `  # us-east-1a is down: who is hit?
  spokewatch zone us-east-1a -A

  # The same, with the zones that each cluster has left
  spokewatch zone us-east-1a -A -o wide`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usageErrorf("give one ZONE, such as us-east-1a")
			}
			return nil
		},
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	completeArgument(cmd, flags.zoneNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd)
		if err != nil {
			return err
		}
		assessment := outage.Assess(args[0], inventory.Clusters(s.objects))
		return show(s, options, listing.View[outage.Victim]{
			Document: func([]outage.Victim) any { return assessment },
			Text: func([]outage.Victim, func([]outage.Victim)) {
				assessment.Print(s.stdout, s.AllNamespaces(), options.Wide())
			},
		}, assessment.Hit)
	}
	return cmd
}
