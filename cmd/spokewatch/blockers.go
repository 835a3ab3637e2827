package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/blockers"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
)

func newBlockersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blockers [NAME...]",
		Short: "Group the clusters by what blocks their next minor upgrade",
		Long: `Group the clusters that cannot take the next minor version by reason and operator.

Clusters in the middle of an update are set apart, and so are those with no fresh data.
A current cluster that would not refuse the upgrade counts as upgradeable. It may still be in no
state for one: "spokewatch upgrades" says who is ready.`,
		Example: `  # What stands between the fleet and the next minor version?
  spokewatch blockers -A

  # Name every blocked cluster that runs 4.18
  spokewatch blockers -A -l spokewatch.io/minor-version=4.18 -o wide`,
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	completeArguments(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		clusters := blockers.Classify(inventory.Clusters(s.objects))
		view := listing.View[blockers.Cluster]{Columns: blockers.Columns()}
		if !options.IsDocument() && (!options.ForPeople() || len(options.LabelColumns) > 0) {
			// Rows name the clusters that cannot go, so that `-o name` lists no upgradeable one.
			return show(s, options, view, slices.DeleteFunc(clusters, func(c blockers.Cluster) bool { return c.Part == blockers.Upgradeable }))
		}
		view.Document = func(sorted []blockers.Cluster) any { return blockers.Summarize(sorted) }
		view.Text = func(sorted []blockers.Cluster, _ func([]blockers.Cluster)) {
			blockers.Summarize(sorted).Print(s.stdout, s.AllNamespaces(), options.Wide())
		}
		return show(s, options, view, clusters)
	}
	return cmd
}
