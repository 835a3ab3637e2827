package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/upgrades"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func newUpgradesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrades [NAME...]",
		Short: "Show who is ready to update, to which release, and why not",
		Long: `Show whether each cluster is ready for the next minor version, its newest recommended release,
and what holds it back. Only a current cluster can be ready.

The answer comes from the labels. Ask "spokewatch check" about each cluster just before you act.`,
		Example: `  # Who can go, and who must do what?
  spokewatch upgrades -A -o wide

  # A wave for 4.19, and the release that all of it can take
  spokewatch upgrades -A --to 4.19 --ready

  # How far is each team from its next patch update?
  spokewatch upgrades -A --patch --group-by team

  # Who lacks a fix, and how can each get it?
  spokewatch upgrades -A --at-least 4.18.20,4.19.9

  # Canaries for every platform and region
  spokewatch upgrades -A --ready --cover hive.openshift.io/cluster-platform,hive.openshift.io/cluster-region

  # What may production take, of what staging has run for two days?
  spokewatch upgrades -A -l env=production --proven-by env=staging --soak 48h`,
	}
	question := upgrades.Question{Kind: readiness.Minor}
	flags, options, proof := bindSelection(cmd), bindListing(cmd), bindProof(cmd)
	patch := cmd.Flags().Bool("patch", false, "Ask about updates within the running minor version.")
	cmd.Flags().Var(&question.To, "to", "Keep the clusters that are one or two updates from this minor version. A whole release must also be recommended.")
	cmd.Flags().Var(&question.AtLeast, "at-least", "Keep the clusters that lack a fix, given its first release in each minor version, and find each a target that has it.")
	cmd.Flags().BoolVar(&question.OnlyReady, "ready", false, "Keep only the clusters that are ready.")
	cmd.Flags().StringSliceVar(&question.Cover, "cover", nil, "Keep only a few ready clusters that between them have every value of these `labels`.")
	groupBy := bindGroupBy(cmd, "Count the verdicts and causes for each value of this label.")
	completeArguments(cmd, flags.clusterNames)
	beforeRun(cmd, func() error {
		switch {
		case *groupBy != "" && len(options.LabelColumns) > 0:
			return errors.New("--label-columns does not go with --group-by, whose rows are not clusters")
		case question.To.IsSet() && question.AtLeast.IsSet():
			return errors.New("give either --to or --at-least")
		case cmd.Flag("cover").Changed && len(question.Cover) == 0:
			return errors.New("--cover is empty")
		}
		for i, key := range question.Cover {
			question.Cover[i], question.OnlyReady = strings.TrimSpace(key), true
			if err := listing.CheckLabelKey(question.Cover[i]); err != nil {
				return fmt.Errorf("--cover: %w", err)
			}
		}
		if *patch {
			question.Kind = readiness.Patch
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err == nil {
			err = s.requireLabels("--cover", question.Cover...)
		}
		if err == nil {
			question.Proof, err = proof.gather(cmd.Context(), s)
		}
		if err != nil {
			return err
		}
		survey := askAboutUpgrades(s, question)
		if *groupBy != "" {
			if err := s.requireLabels("--group-by", *groupBy); err != nil {
				s.notes = append(s.notes, err.Error())
			}
			err = show(s, options, survey.GroupView(s.stdout, *groupBy), upgrades.Groups(survey.Items, *groupBy))
		} else {
			err = show(s, options, survey.View(s.stdout), survey.Items)
		}
		if err == nil && question.OnlyReady {
			return s.unanswerable()
		}
		return err
	}
	return cmd
}

// askAboutUpgrades also says why, if the flags leave no cluster, or leave out some that may belong.
func askAboutUpgrades(s *selected, question upgrades.Question) upgrades.Survey {
	clusters := inventory.Clusters(s.objects)
	survey := question.Survey(clusters, func(i int) bool { return s.agents.Abandoned(s.objects[i]) })
	if why := whyNoRows(question, survey.LeftOut); len(survey.Items) == 0 && why != "" {
		s.stderr.Linef("%s. %s", why, survey.LeftOutNote())
	}
	if len(survey.Unplaced) > 0 {
		names := make([]string, len(survey.Unplaced))
		for i, ref := range survey.Unplaced {
			names[i] = ref.Display(s.AllNamespaces())
		}
		s.stderr.Warnf("--to leaves out %s of unknown version: %s", terminal.Count(len(names), "cluster"), terminal.Abridge(names, 3))
	}
	if len(survey.Uncovered) > 0 {
		s.notes = append(s.notes, "no ready cluster has "+terminal.Abridge(survey.Uncovered, 50))
	}
	s.notes = append(s.notes, question.AtLeast.Doubt(clusters))
	return survey
}

func whyNoRows(question upgrades.Question, leftOut map[upgrades.Omission]int) string {
	concerned := leftOut[upgrades.NotReady] + leftOut[upgrades.NoAgent] + leftOut[upgrades.NeedsFirstHop]
	switch {
	case len(leftOut) == 0:
		return ""
	case leftOut[upgrades.NotNeeded] > 0:
		return "no ready cluster has any label of --cover"
	case concerned > 0:
		return "0 of " + terminal.Count(concerned, "cluster") + " ready; without --ready it shows why"
	case question.Kind == readiness.Patch:
		return "no selected cluster runs " + question.To.Minor()
	}
	return question.To.Minor() + " is the next minor version of no selected cluster; --patch asks about the running one"
}
