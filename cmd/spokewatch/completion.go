package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/outage"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// A shell is frozen while it waits.
const completionTimeout = 10 * time.Second

type candidates func(*cobra.Command) ([]string, error)

func (find candidates) complete(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	cmd.SetContext(ctx)
	// A prompt has no room for an error. Running the command shows it.
	names, _ := find(cmd)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) || report.Printable(name) != name })
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, flag string, find candidates) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, find.complete))
}

func completeArgument(cmd *cobra.Command, find candidates) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return find.complete(cmd, args, prefix)
	}
}

// completeArguments is for a command that takes several, and offers none twice.
func completeArguments(cmd *cobra.Command, find candidates) {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		names, directive := find.complete(cmd, args, prefix)
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), directive
	}
}

func (f *selectionFlags) clusterNames(cmd *cobra.Command) ([]string, error) {
	s, err := f.list(cmd)
	if err != nil {
		return nil, err
	}
	return namesOf(s.objects), nil
}

func (f *selectionFlags) zoneNames(cmd *cobra.Command) ([]string, error) {
	s, err := f.list(cmd)
	if err != nil {
		return nil, err
	}
	known := outage.Assess(nil, inventory.Clusters(s.objects))
	return append(known.KnownZones, known.KnownZoneIDs...), nil
}

func (f *selectionFlags) namespaceNames(cmd *cobra.Command) ([]string, error) {
	s, err := f.connect(cmd)
	if err != nil {
		return nil, err
	}
	namespaces, err := s.hub.Namespaces(cmd.Context())
	return namesOf(namespaces), err
}

func namesOf(objects []inventory.Object) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}
