package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
)

// A watch is silent both when nothing changes and when no agent runs, so it reads the Leases again.
const leaseInterval = 30 * time.Second

// bindListing adds kubectl's flags for shaping a list.
func bindListing(cmd *cobra.Command) *listing.Options {
	options := &listing.Options{}
	cmd.Flags().VarP(&options.Output, "output", "o", "Output format: table, wide, json, yaml, name, csv, jsonpath=TEMPLATE or custom-columns=HEADER:PATH,...")
	cmd.Flags().StringSliceVarP(&options.LabelColumns, "label-columns", "L", nil, "Add a column for each of these labels.")
	cmd.Flags().StringVar(&options.SortBy, "sort-by", "", "Sort by a column, such as NAME, or by a JSONPath into an item of -o json.")
	cmd.Flags().BoolVar(&options.NoHeaders, "no-headers", false, "Print only the rows.")
	completeFlag(cmd, "output", func(*cobra.Command) ([]string, error) { return listing.Formats(), nil })
	beforeRun(cmd, func() error { return options.Validate() })
	return options
}

func bindWatch(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("watch", "w", false, "After the list, print a row for each change.")
}

// bindGroupBy adds --group-by, whose value is the key of a label.
func bindGroupBy(cmd *cobra.Command, usage string) *string {
	key := cmd.Flags().String("group-by", "", usage)
	beforeRun(cmd, func() error {
		if !cmd.Flag("group-by").Changed {
			return nil
		}
		return listing.CheckLabelKey(*key)
	})
	return key
}

// beforeRun adds a check of the flags, whose failure is a usage error.
func beforeRun(cmd *cobra.Command, check func() error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := check(); err != nil {
			return exitError{err, exitUsage}
		}
		if earlier != nil {
			return earlier(cmd, args)
		}
		return nil
	}
}

// show prints a command's answer, and then the warnings, where a long table does not scroll them away.
// Like kubectl, it fails after that if a name has matched nothing.
func show[T any](s *selected, options *listing.Options, view listing.View[T], items []T) error {
	defer s.warn()
	options.WithNamespace = s.AllNamespaces()
	if len(s.objects) == 0 {
		s.stderr.Linef("%s", s.NoMatch())
		view.Text = nil
	}
	if err := listing.Print(s.stdout, *options, view, items); err != nil {
		return err
	}
	return s.missing()
}

// watch prints the items, and then an item for each change until it is interrupted. itemOf says
// whether a cluster belongs in the list. One that no longer does is printed a last time.
func watch[T any](cmd *cobra.Command, s *selected, options *listing.Options, view listing.View[T], items []T, itemOf func(inventory.Cluster) (T, bool)) error {
	if err := s.missing(); err != nil {
		return err
	}
	tracker, err := inventory.Track(s.Selection, s.found)
	if err != nil {
		return err
	}
	options.WithNamespace = s.AllNamespaces()
	stream := listing.NewStream(s.stdout, *options, view)
	err = stream.Add(items)
	if len(s.objects) == 0 {
		s.stderr.Linef("%s", s.NoMatch())
	}
	s.warn()
	_, absence := tracker.Judge(s.agents)
	ctx := cmd.Context()
	news, leases, failing := s.hub.Follow(ctx, tracker.Feeds()), time.Tick(leaseInterval), false
	for err == nil {
		var transitions []inventory.Transition
		select {
		case item := <-news:
			if item.Err != nil && !failing && ctx.Err() == nil {
				s.stderr.Warnf("%s; trying again", item.Err)
			}
			failing, transitions = item.Err != nil, tracker.Learn(item)
		case <-leases:
			before := absence
			if transitions, absence = tracker.Judge(s.hub.Agents(ctx)); absence != "" && absence != before {
				s.stderr.Warnf("%s", absence)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		err = stream.Add(changedItems(stream, transitions, itemOf))
	}
	return err
}

func changedItems[T any](stream *listing.Stream[T], transitions []inventory.Transition, itemOf func(inventory.Cluster) (T, bool)) (items []T) {
	for _, transition := range transitions {
		item, show := itemOf(transition.New)
		if transition.Old != nil {
			if old, wasShown := itemOf(*transition.Old); wasShown {
				show = !stream.LookAlike(old, item)
			}
		}
		if show {
			items = append(items, item)
		}
	}
	return items
}
