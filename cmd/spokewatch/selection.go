package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/gate"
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
	found          inventory.Found
	agents         inventory.Agents
	stdout, stderr *terminal.Printer
	// notes are a command's own warnings. An empty one is left out.
	notes []string
}

// connect checks the selection, and lists nothing yet. Each name is NAME or NAMESPACE/NAME.
func (f *selectionFlags) connect(cmd *cobra.Command, names ...string) (*selected, error) {
	s := &selected{Selection: inventory.Selection{Selector: f.selector}}
	s.stdout, s.stderr = printersOf(cmd)
	for _, text := range names {
		name, err := inventory.ParseRef(text)
		if err != nil {
			return nil, usageErrorf("%w", err)
		}
		if given := *f.Namespace; given != "" && name.Namespace != "" && name.Namespace != given && !f.allNamespaces {
			return nil, usageErrorf("%s is not in --namespace %s", text, given)
		}
		s.Names = append(s.Names, name)
	}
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

// list finds the selected ClusterDeployments and followed ManagedClusters, and marks those that no
// agent covers. It fails if names were given and none matches. Any other empty selection is an
// answer, as in kubectl.
func (f *selectionFlags) list(cmd *cobra.Command, names ...string) (*selected, error) {
	s, err := f.connect(cmd, names...)
	if err == nil {
		s.found, err = s.hub.Find(cmd.Context(), s.Selection)
	}
	if err != nil {
		return nil, err
	}
	if s.objects = s.found.Objects; len(s.objects) == 0 {
		return s, s.missing()
	}
	s.agents = s.hub.Agents(cmd.Context())
	for i := range s.objects {
		s.objects[i].Stale = s.agents.Uncovered(s.objects[i])
	}
	return s, nil
}

// deployments finds only ClusterDeployments, and fails unless every name matches.
func (f *selectionFlags) deployments(cmd *cobra.Command, names ...string) (*selected, error) {
	s, err := f.connect(cmd, names...)
	if err == nil {
		s.objects, err = s.hub.List(cmd.Context(), s.Selection)
	}
	if err != nil {
		return nil, err
	}
	return s, s.missing()
}

// missing is the error for names that match no cluster, or nil.
func (s *selected) missing() error {
	unmatched := s.Selection
	if unmatched.Names = s.Missing(s.objects); len(unmatched.Names) == 0 {
		return nil
	}
	if len(s.found.NotCovered) >= len(unmatched.Names) {
		return errors.New(s.found.NotCoveredNote())
	}
	return errors.New(unmatched.NoMatch())
}

// requireLabels fails for a key that no selected cluster has, which is most likely mistyped.
func (s *selected) requireLabels(flag string, keys ...string) error {
	for _, key := range keys {
		if len(s.objects) > 0 && !slices.ContainsFunc(s.objects, func(o inventory.Object) bool { return labels.Set(o.AllLabels).Has(key) }) {
			return fmt.Errorf("%s: no selected cluster has label %q", flag, key)
		}
	}
	return nil
}

// unanswerable is the error for a list of ready clusters that leaves some out only because no agent covers
// them, or nil. A script must not take such a list for the whole answer.
func (s *selected) unanswerable() error {
	abandoned := slices.DeleteFunc(slices.Clone(s.objects), func(o inventory.Object) bool { return !s.agents.Abandoned(o) })
	stillOpen := slices.ContainsFunc(abandoned, func(o inventory.Object) bool { return gate.AnyOpen(o.Labels) })
	if len(abandoned) == 0 || len(abandoned) < len(s.objects) && !stillOpen {
		return nil
	}
	return fmt.Errorf("no running hub agent covers %s, so none of those is listed as ready", terminal.Count(len(abandoned), "cluster"))
}

// warn says what the answer leaves out or cannot vouch for.
func (s *selected) warn() {
	if s.found.LeftOut != nil {
		s.stderr.Warnf("%s", s.found.LeftOut)
	}
	for _, warning := range append(s.notes, s.found.NotCoveredNote(), s.agents.Absence(s.objects)) {
		if warning != "" {
			s.stderr.Warnf("%s", warning)
		}
	}
}

// bindWrites adds what the commands that patch clusters share.
func (f *selectionFlags) bindWrites(cmd *cobra.Command, qps *float64) {
	cmd.Flags().Float64Var(qps, "write-qps", 20, "Patches a second. Each one wakes Hive's controllers.")
	beforeRun(cmd, func() error {
		if *qps > 0 && *qps <= math.MaxInt32 {
			return f.checkScopeOfWrites()
		}
		return errors.New("--write-qps must be a number above 0")
	})
}

// checkScopeOfWrites refuses -A together with -n. For a read, -A wins, as in kubectl. A write must
// not guess at the wider meaning.
func (f *selectionFlags) checkScopeOfWrites() error {
	if f.allNamespaces && *f.Namespace != "" {
		return errors.New("give either --namespace or --all-namespaces")
	}
	return nil
}
