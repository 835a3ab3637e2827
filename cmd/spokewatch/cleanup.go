package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/cleanup"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

func newCleanupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove the labels and annotations that the agent wrote",
		Long: `Remove the labels and annotations that the hub agent wrote, from ClusterDeployments and from
ManagedClusters, also those that have lost their ClusterDeployment. Hive's annotation stays, and so
do pins unless you pass --pins.

Stop the agent first, or it writes them again. Check what selects on these labels, too: Hive
deletes a SelectorSyncSet's resources from a cluster that stops matching.`,
		Example: `  # See what would go
  spokewatch cleanup -A --dry-run

  # Leave for good
  spokewatch cleanup -A --pins`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var options cleanup.Options
	flags := bindSelection(cmd)
	flags.bindWrites(cmd, &options.WriteQPS)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "List what would be removed, and change nothing.")
	cmd.Flags().BoolVar(&options.Pins, "pins", false, "Remove spokewatch.io/pinned-zone too. It is the only record of a pin.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := flags.deployments(cmd)
		if err != nil {
			return err
		}
		// Nothing is changed before both kinds have been read.
		managed, err := cleanup.ManagedClusters(cmd.Context(), s.hub, s.Selection, s.objects, s.stderr)
		if err != nil {
			return err
		}
		if len(s.objects)+len(managed) == 0 {
			s.stderr.Linef("%s", s.NoMatch())
			return nil
		}
		if leases := s.hub.Agents(cmd.Context()).Running(s.objects); len(leases) > 0 {
			s.stderr.Warnf("a hub agent is running (Lease %s), and will label its clusters again; stop it first", terminal.Abridge(leases, 3))
		}
		if err := cleanup.Run(cmd.Context(), s.hub, s.objects, managed, options, s.stdout); err != nil {
			return err
		}
		return s.stdout.Err()
	}
	return cmd
}
