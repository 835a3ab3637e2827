package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/upgrades"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func newUpgradesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrades [NAME...]",
		Short: "Show who is ready to update, to which release, and why not",
		Long: `Show whether each cluster is ready for the next minor version, its newest recommended release,
and what holds it back. Only a current cluster can be ready. Alerts are not checked.

The answer comes from the labels. Ask "spokewatch check" about each cluster just before you act.`,
		Example: `  # Who can go, and who must do what?
  spokewatch upgrades -A -o wide

  # A wave for 4.19, and the release that all of it can take
  spokewatch upgrades -A --to 4.19 --ready

  # How far is each team from its next patch update?
  spokewatch upgrades -A --patch --group-by team`,
	}
	question := upgrades.Question{Kind: readiness.Minor}
	flags, options := bindSelection(cmd), bindListing(cmd)
	patch := cmd.Flags().Bool("patch", false, "Ask about updates within the running minor version.")
	cmd.Flags().Var(&question.To, "to", "Keep the clusters whose update would lead to this minor version. A whole release must also be recommended.")
	onlyReady := cmd.Flags().Bool("ready", false, "Keep only the clusters that are ready.")
	groupBy := bindGroupBy(cmd, "Count the verdicts and causes for each value of this label.")
	completeArguments(cmd, flags.clusterNames)
	beforeRun(cmd, func() error {
		if *groupBy != "" && len(options.LabelColumns) > 0 {
			return errors.New("--label-columns does not go with --group-by, whose rows are not clusters")
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		if *patch {
			question.Kind = readiness.Patch
		}
		items := askAboutUpgrades(s, question, *onlyReady)
		if *groupBy != "" {
			err = show(s, options, upgrades.GroupView(s.stdout, question, *groupBy, upgrades.Summarize(items)), upgrades.Groups(items, *groupBy))
		} else {
			err = show(s, options, upgrades.View(s.stdout, question), items)
		}
		if err == nil && *onlyReady {
			return s.unanswerable()
		}
		return err
	}
	return cmd
}

// askAboutUpgrades also says why, if the flags leave no cluster, or leave out some that may belong.
func askAboutUpgrades(s *selected, question upgrades.Question, onlyReady bool) []upgrades.Item {
	objects := s.objects
	if onlyReady {
		objects = slices.DeleteFunc(slices.Clone(objects), s.agents.Abandoned)
	}
	items, unplaced := question.Items(inventory.Clusters(objects))
	concerned := len(items)
	if onlyReady {
		items = slices.DeleteFunc(items, func(i upgrades.Item) bool { return i.Ready != readiness.Ready })
	}
	switch {
	case len(items) > 0 || len(objects) == 0:
	case concerned > 0:
		s.stderr.Linef("0 of %s ready; without --ready it shows why", terminal.Count(concerned, "cluster"))
	case question.Kind == readiness.Patch:
		s.stderr.Linef("no selected cluster runs %s", question.To.Minor())
	default:
		s.stderr.Linef("%s is the next minor version of no selected cluster; --patch asks about the running one", question.To.Minor())
	}
	if len(unplaced) > 0 {
		names := make([]string, len(unplaced))
		for i, ref := range unplaced {
			names[i] = ref.Display(s.AllNamespaces())
		}
		s.stderr.Warnf("--to leaves out %s of unknown version: %s", terminal.Count(len(names), "cluster"), terminal.Abridge(names, 3))
	}
	return items
}
