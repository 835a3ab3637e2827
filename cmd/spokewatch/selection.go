package main

import (
	"errors"
	"math"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// selectionFlags choose a hub and some of its clusters.
type selectionFlags struct {
	clientFlags
	allNamespaces bool
	selector      string
}

func bindSelection(cmd *cobra.Command) *selectionFlags {
	f := &selectionFlags{clientFlags: newClientFlags()}
	f.bind(cmd)
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Take the clusters of every namespace.")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "Take only the clusters that match this label selector.")
	completeFlag(cmd, "namespace", f.namespaceNames)
	return f
}

// selected is the clusters that a command works on.
type selected struct {
	inventory.Selection
	hub            *inventory.Hub
	objects        []inventory.Object
	stdout, stderr *terminal.Printer
}

// connect checks the selection, and lists nothing yet. The name may be empty.
func (f *selectionFlags) connect(cmd *cobra.Command, name string) (*selected, error) {
	s := &selected{Selection: inventory.Selection{Name: name, Selector: f.selector}}
	s.stdout, s.stderr = printersOf(cmd)
	if _, err := labels.Parse(f.selector); err != nil {
		return nil, usageErrorf("--selector: %w", err)
	}
	// An unset shell variable must not widen a command to clusters that nobody meant.
	for _, flag := range []string{"selector", "namespace"} {
		if given := cmd.Flag(flag); given.Changed && given.Value.String() == "" {
			return nil, usageErrorf("--%s is empty", flag)
		}
	}
	if *f.Namespace != "" && len(validation.IsDNS1123Label(*f.Namespace)) > 0 {
		return nil, usageErrorf("--namespace %q is not the name of a namespace", *f.Namespace)
	}
	config, err := f.restConfig(s.stderr)
	if err == nil && !f.allNamespaces {
		s.Namespace, _, err = f.ToRawKubeConfigLoader().Namespace()
	}
	if err == nil {
		s.hub, err = inventory.Connect(config)
	}
	return s, err
}

// list fails when a name matches nothing. Any other empty selection is an answer, as in kubectl.
func (f *selectionFlags) list(cmd *cobra.Command, name string) (*selected, error) {
	s, err := f.connect(cmd, name)
	if err == nil {
		s.objects, err = s.hub.List(cmd.Context(), s.Selection)
	}
	if err == nil && name != "" && len(s.objects) == 0 {
		err = errors.New(s.NoMatch())
	}
	return s, err
}

// warnIfStale says when the Leases show that no agent keeps the labels up to date.
func (s *selected) warnIfStale(cmd *cobra.Command) {
	if warning := s.hub.Agents(cmd.Context()).Absence(s.objects); warning != "" {
		s.stderr.Warnf("%s", warning)
	}
}

// answer prints the value for a program, or calls table for a person.
func (s *selected) answer(cmd *cobra.Command, format terminal.Format, value any, table func(wide bool)) error {
	// Last, where a long table does not scroll it away.
	defer s.warnIfStale(cmd)
	if len(s.objects) == 0 {
		s.stderr.Linef("%s", s.NoMatch())
	}
	if format.Structured() {
		return s.stdout.Encode(format, value)
	}
	if len(s.objects) > 0 {
		table(format == terminal.Wide)
	}
	return s.stdout.Err()
}

// optionalName checks the arguments of a command that takes [NAME].
func optionalName(_ *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return usageErrorf("give one NAME at most; --selector chooses several clusters")
	case len(args) == 1 && len(validation.IsDNS1123Subdomain(args[0])) > 0:
		return usageErrorf("%q is not the name of a ClusterDeployment; give its namespace with -n", args[0])
	}
	return nil
}

func nameIn(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// bindWrites adds what the commands that patch clusters share.
func (f *selectionFlags) bindWrites(cmd *cobra.Command, qps *float64) {
	cmd.Flags().Float64Var(qps, "write-qps", 20, "Patches a second. Each one wakes Hive's controllers.")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case f.allNamespaces && *f.Namespace != "":
			// For a read, -A wins, as in kubectl. A write must not guess at the wider meaning.
			return usageErrorf("give either --namespace or --all-namespaces")
		case *qps > 0 && *qps <= math.MaxInt32:
			return nil
		default:
			return usageErrorf("--write-qps must be a number above 0")
		}
	}
}
