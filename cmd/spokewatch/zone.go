package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/outage"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

func newZoneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "zone ZONE...",
		Short: "Show who is hit, and how badly, if a zone is lost",
		Long: `Show which clusters lose etcd's quorum, an etcd member or only workers with a zone, and
which are pinned there. Members that are dead already count. Beside each prediction is what
the cluster's own nodes tell of the zone.

A ZONE is a name, or the id of a physical zone. On AWS ask by id, since each account has its
own names. Several zones are taken to be lost at once.

The answer comes from last known facts, so it holds while the victims are unreachable.`,
		Example: `  # AWS reports trouble in use1-az1: who is hit?
  spokewatch zone use1-az1 -A

  # What if two zones go? Show the zones that each cluster has left
  spokewatch zone us-east-1a us-east-1b -A -o wide

  # Count the victims of each team
  spokewatch zone use1-az1 -A --group-by team`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(zonesIn(args), "") {
				return usageErrorf("give one ZONE or more, such as us-east-1a or use1-az1")
			}
			return nil
		},
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	groupBy := bindGroupBy(cmd, "Count the victims for each value of this label.")
	completeArguments(cmd, flags.zoneNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd)
		if err != nil {
			return err
		}
		clusters := inventory.Clusters(s.objects)
		assessment := outage.Assess(zonesIn(args), clusters)
		if *groupBy == "" {
			err = showWhole(s, options, outage.Columns(), &assessment.Hit, &assessment)
		} else {
			assessment.Groups = assessment.GroupBy(*groupBy, clusters)
			err = showWhole(s, options, outage.GroupColumns(*groupBy), &assessment.Groups, &assessment)
		}
		for _, warning := range assessment.Warnings {
			s.stderr.Warnf("%s", warning)
		}
		if len(assessment.WithoutZoneID) > 0 && !options.ForPeople() {
			s.stderr.Warnf("more may be hit, in a zone whose nodes carry no id; -o json names them under withoutZoneID")
		}
		return err
	}
	return cmd
}

// zonesIn also takes a list with commas, which no zone's name can hold.
func zonesIn(args []string) (zones []string) {
	for name := range strings.SplitSeq(strings.Join(args, ","), ",") {
		if name = strings.TrimSpace(name); !slices.Contains(zones, name) {
			zones = append(zones, name)
		}
	}
	return zones
}

func newZonesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "zones [NAME...]",
		Short: "Show how each physical zone is doing, and who depends on it",
		Long: `Show a row for each physical zone: how many clusters have nodes there, how many would lose
etcd's quorum with it, how many see it down, and how many of those that would lose quorum are
unreachable. The zones with the most signs of an outage come first.

A zone goes by its id where its nodes carry one, and otherwise by its name.`,
		Example: `  # Is a zone failing?
  spokewatch zones -A

  # Which zone would cost the most to lose?
  spokewatch zones -A --sort-by LOSES-QUORUM`,
	}
	flags, options := bindSelection(cmd), bindListing(cmd)
	completeArguments(cmd, flags.clusterNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		survey := outage.SurveyOf(inventory.Clusters(s.objects))
		return showWhole(s, options, outage.SurveyColumns(), &survey.Items, &survey)
	}
	return cmd
}

// wholeAnswer has more to say than its rows, for which it calls table.
type wholeAnswer interface {
	Print(out *terminal.Printer, options listing.Options, table func())
}

// showWhole shows an answer. rows points to its rows, which are put in the order that was asked for.
func showWhole[T any](s *selected, options *listing.Options, columns []listing.Column[T], rows *[]T, answer wholeAnswer) error {
	return show(s, options, listing.View[T]{
		Columns: columns,
		Document: func(sorted []T) any {
			*rows = sorted
			return answer
		},
		Text: func(sorted []T, table func([]T)) { answer.Print(s.stdout, *options, func() { table(sorted) }) },
	}, *rows)
}
