package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/status"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show the fleet, or why one cluster has its labels",
		Long: `Show a row for each cluster. With a NAME, add the reasoning behind each label and the next step.

A cluster that is not current shows its last known facts, except that UPGRADEABLE and
SAFE-TO-SCALE are then unknown.`,
		Example: `  # The whole fleet
  spokewatch status -A

  # Why does this cluster have that label?
  spokewatch status prod-east -n prod-east

  # The clusters that the hub cannot vouch for
  spokewatch status -A -l spokewatch.io/state!=current -o wide`,
		Args: optionalName,
	}
	flags, format := bindSelection(cmd), bindOutput(cmd)
	completeArgument(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, nameIn(args))
		if err != nil {
			return err
		}
		clusters := inventory.Clusters(s.objects)
		list := status.ListOf(clusters)
		if s.Name == "" {
			return s.answer(cmd, *format, list, func(wide bool) { status.PrintTable(s.stdout, clusters, s.AllNamespaces(), wide) })
		}
		describe := func(wide bool) {
			for i, cluster := range clusters {
				if i > 0 {
					s.stdout.Blank()
				}
				status.PrintTable(s.stdout, clusters[i:i+1], s.AllNamespaces(), wide)
				s.stdout.Blank()
				status.Describe(s.stdout, cluster)
			}
		}
		if s.AllNamespaces() {
			return s.answer(cmd, *format, list, describe)
		}
		return s.answer(cmd, *format, list.Items[0], describe)
	}
	return cmd
}
