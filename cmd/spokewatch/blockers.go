package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/blockers"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
)

func newBlockersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blockers",
		Short: "Group the clusters by what blocks their next minor upgrade",
		Long: `Group the clusters that cannot take the next minor version by reason and operator.

Clusters that are only in the middle of an update are set apart, and so are those with no
fresh data. Only a current cluster counts as upgradeable.`,
		Example: `  # What stands between the fleet and the next minor version?
  spokewatch blockers -A

  # Name every blocked cluster that runs 4.18
  spokewatch blockers -A -l spokewatch.io/minor-version=4.18 -o wide`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags, format := bindSelection(cmd), bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := flags.list(cmd, "")
		if err != nil {
			return err
		}
		summary := blockers.Summarize(inventory.Clusters(s.objects))
		return s.answer(cmd, *format, summary, func(wide bool) { summary.Print(s.stdout, s.AllNamespaces(), wide) })
	}
	return cmd
}
