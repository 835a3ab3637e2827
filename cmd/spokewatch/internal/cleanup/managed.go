package cleanup

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/pairing"
)

// ManagedClusters returns those of the selected ClusterDeployments, and the selection's orphans. An
// orphan is a ManagedCluster that has the agent's labels and no ClusterDeployment. It is in the
// namespace where its ClusterDeployment would be, and the selector applies to its own labels.
func ManagedClusters(ctx context.Context, hub *inventory.Hub, selection inventory.Selection, clusters []inventory.Object, stderr *terminal.Printer) ([]inventory.Object, error) {
	selector, err := labels.Parse(selection.Selector)
	if err != nil {
		return nil, err
	}
	selected := pairedNames(clusters)
	// A namespace has one ManagedCluster at most, and asking by name is all that its owner may be allowed.
	managed, err := hub.ManagedClusters(ctx, selection.Namespace)
	if apierrors.IsForbidden(err) && len(selected) == 0 {
		stderr.Warnf("ManagedClusters that have lost their ClusterDeployment were not looked for: %s", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	existing := selected
	if selection.Selector != "" && len(managed) > 0 {
		// A ClusterDeployment that the selector leaves out is still there, so its ManagedCluster is no orphan.
		all, err := hub.List(ctx, inventory.Selection{Namespace: selection.Namespace})
		if err != nil {
			return nil, err
		}
		existing = pairedNames(all)
	}
	return slices.DeleteFunc(managed, func(m inventory.Object) bool {
		orphan := len(m.Labels) > 0 && !existing.Has(m.Name) && selector.Matches(labels.Set(m.AllLabels))
		return !selected.Has(m.Name) && !orphan
	}), nil
}

func pairedNames(clusters []inventory.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, c := range clusters {
		if name, paired := pairing.ManagedClusterOf(c.Key()); paired {
			names.Insert(name)
		}
	}
	return names
}
