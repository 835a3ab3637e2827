package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/status"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show the fleet, or why one cluster has its labels",
		Long: `Show a row for each cluster. With one NAME, add the reasoning behind each label and the next step.

A cluster that is not current shows its last known facts, except that UPGRADEABLE, SAFE-TO-SCALE
and the verdicts are then unknown. UPGRADEABLE says only that the cluster would not refuse a minor
upgrade; UPGRADE-READY says whether it is ready for one, and "spokewatch upgrades" why not.`,
		Example: `  # The whole fleet
  spokewatch status -A

  # Why does this cluster have that label?
  spokewatch status prod-east -n prod-east

  # The clusters that the hub cannot vouch for
  spokewatch status -A -l spokewatch.io/state!=current -o wide

  # By version, with a label of your own, for a spreadsheet
  spokewatch status -A --sort-by VERSION -L env -o csv`,
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	watching := bindWatch(cmd)
	completeArguments(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		items := status.Items(inventory.Clusters(s.objects))
		s.notes = append(s.notes, status.CredentialsWarning(items, s.AllNamespaces()), s.agents.Unmirrored(s.objects))
		view := listing.View[status.Item]{Columns: status.Columns()}
		if *watching {
			return watch(cmd, s, options, view, items, func(c inventory.Cluster) (status.Item, bool) { return status.ItemOf(c), true })
		}
		if len(args) == 1 {
			view.Text = func(items []status.Item, table func([]status.Item)) {
				for i, item := range items {
					if i > 0 {
						s.stdout.Blank()
					}
					table(items[i : i+1])
					s.stdout.Blank()
					status.Describe(s.stdout, item.Cluster)
				}
			}
			if !flags.allNamespaces {
				view.Document = func(items []status.Item) any { return items[0] }
			}
		}
		return show(s, options, view, items)
	}
	return cmd
}
