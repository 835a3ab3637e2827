package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/upgrades"
)

func newReleasesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "releases [VERSION...]",
		Short: "Show how each release has gone in this fleet",
		Long: `Show for each release how many clusters run it and since when, how many are on their way or stalled,
how long the update took, and the causes that have begun on them since.

A VERSION is a release or a minor version. Clusters that are not current are counted apart.`,
		Example: `  # How has 4.19.5 gone so far, and how long will an update take?
  spokewatch releases 4.19.5 -A

  # Every release, for each platform
  spokewatch releases -A --group-by hive.openshift.io/cluster-platform`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	groupBy := bindGroupBy(cmd, "Give each value of this label a row of its own.")
	beforeRun(cmd, func() error {
		if len(options.LabelColumns) > 0 {
			return errors.New("--label-columns does not go with rows that are not clusters; use --group-by")
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		goals := make([]upgrades.Goal, len(args))
		for i, arg := range args {
			if err := goals[i].Set(arg); err != nil {
				return usageErrorf("%q: %w", arg, err)
			}
		}
		s, err := flags.list(cmd)
		if err == nil && *groupBy != "" {
			err = s.requireLabels("--group-by", *groupBy)
		}
		if err != nil {
			return err
		}
		list := releases.Survey(inventory.Clusters(s.objects), *groupBy, func(version string) bool {
			return len(goals) == 0 || slices.ContainsFunc(goals, func(g upgrades.Goal) bool { return g.Admits(version) })
		})
		if err := show(s, options, list.View(s.stdout, *groupBy), list.Items); err != nil {
			return err
		}
		for _, goal := range goals {
			if !slices.ContainsFunc(list.Items, func(i releases.Item) bool { return goal.Admits(i.Release) }) {
				return fmt.Errorf("no selected cluster is known to have run %s, or to be on its way there", &goal)
			}
		}
		return nil
	}
	return cmd
}
